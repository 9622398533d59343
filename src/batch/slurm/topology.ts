// Reads `scontrol show topology`: topology.conf as the controller has it, with the nodes of each switch worked out.

import { expandHostlist } from "../../base/hostlist.ts";
import type { BatchSwitch } from "../../contracts/batch.ts";

export const TOPOLOGY_COMMAND = ["scontrol", "--local", "show", "topology"];

/** Without a topology plugin it prints nothing. A block of `topology/block` is taken for a switch. */
export function parseTopology(output: string): BatchSwitch[] {
  return output.split("\n").flatMap((line) => {
    const name = /^\s*(?:Switch|Block)Name=(\S+)/.exec(line)?.[1];
    const nodes = / Nodes=(\S+)/.exec(line)?.[1];
    return name === undefined || nodes === undefined || nodes === "(null)"
      ? []
      : [{ name, nodes: expandHostlist(nodes) }];
  });
}
