// A workflow on this machine, through the built program: a node fails, is mended, and only the rest runs again.

import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Researcher } from "./support/own-broker.ts";
import { writeTree } from "./support/scratch.ts";

const FLOW = `Type = "DAG"; Executable = "step.sh"; InputSandbox = "step.sh"; OutputSandbox = "out";
Nodes = [
  part = [ JobType = "Parametric"; Parameters = {1, 2}; Arguments = "part_PARAM_" ];
  sum = [ Arguments = "sum"; InputFrom = "part/out" ];
  plot = [ Arguments = "plot"; InputFrom = "sum/out as sum/" ];
];`;

test("only what has failed runs again, with the files of what has not", async () => {
  const ann = new Researcher();
  onTestFinished(() => ann.leave());
  const step = (ending: string) =>
    `#!/bin/sh\necho $1 >>${ann.dir}/starts\n{ cat */out 2>/dev/null; echo $1; } >out\n${ending}\n`;
  writeTree(ann.dir, { "flow.jdl": FLOW, "step.sh": step("test $1 != sum") });
  const file = join(ann.dir, "flow.jdl");
  const first = await ann.run("job", "submit", file, "--wait");
  const id = first.stdout.trim();
  expect(first.status, first.stderr).toBe(1);

  writeTree(ann.dir, { "step.sh": step("true") });
  const again = await ann.run("job", "resubmit", id, file, "--dir", join(ann.dir, "got"));
  expect([again.status, again.stderr]).toEqual([0, expect.stringContaining(`2 jobs of ${id} will run again`)]);
  expect(ann.read("got/plot/out")).toBe("part1\npart2\nsum\nplot\n");
  expect(ann.read("starts").trim().split("\n").sort()).toEqual(["part1", "part2", "plot", "sum", "sum"]);
});
