import { expect, test } from "vitest";
import { parseTopology } from "./topology.ts";

test("switches of every level and blocks are read, and one without nodes is left out", () => {
  const output = `SwitchName=s0 Level=0 LinkSpeed=1 Nodes=n[1-2]
SwitchName=top Level=1 LinkSpeed=1 Nodes=n[1-3] Switches=s[0-1]
SwitchName=spare Level=0 LinkSpeed=1 Nodes=(null)
BlockName=b1 BlockIndex=0 Nodes=g1 BlockSize=1
`;
  expect(parseTopology(output)).toEqual([
    { name: "s0", nodes: ["n1", "n2"] },
    { name: "top", nodes: ["n1", "n2", "n3"] },
    { name: "b1", nodes: ["g1"] },
  ]);
  expect(parseTopology("")).toEqual([]);
});
