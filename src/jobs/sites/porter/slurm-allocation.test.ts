// A stand-in for salloc, in the words of Slurm 22.05: the lab's scheduler leaves a new job unseen only for a moment.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { shellOrder } from "../../../../test/support/job-site.ts";
import { scratchDir } from "../../../../test/support/scratch.ts";
import type { RunCommand } from "../../../base/command.ts";
import { Busy } from "./refusals.ts";
import { allocateNow } from "./slurm-allocation.ts";

const DENIED = "error: Unable to allocate resources: Immediate execution impossible, insufficient priority";
const TIMED_OUT = "error: Unable to allocate resources: Connection timed out";
const GRANTED = "Granted job allocation 7";
const AHEAD = "other jobs are ahead in the queue";

test.each([
  ["those that were just submitted", "0/8/0/8", "None\nPriority\nDependency\n", GRANTED, "7", 2],
  ["one that then takes the slots", "0/8/0/8", "None\n", TIMED_OUT, AHEAD, 2],
  ["one that waits for room", "4/4/0/8", "None\nResources\n", GRANTED, AHEAD, 1],
  ["a new one, on a full site", "8/0/0/8", "None\n", GRANTED, AHEAD, 1],
  ["one that sinfo cannot judge", undefined, "None\n", GRANTED, AHEAD, 1],
])("behind another job: %s", async (_, sinfo, squeue, later, outcome, tries) => {
  const [folder, programs] = [scratchDir(), scratchDir()];
  const salloc = `#!/bin/sh
echo try >>tries
case "$*" in *--immediate=*) echo "salloc: ${later}" ;; *) echo "salloc: ${DENIED}" ;; esac`;
  writeFileSync(join(programs, "salloc"), salloc, { mode: 0o755 });
  vi.stubEnv("PATH", programs);
  const run: RunCommand = async ([program]) => {
    const stdout = { sinfo, squeue }[program];
    return { kind: "exited", status: stdout ? 0 : 1, stdout: stdout ?? "", stderr: "", truncated: false };
  };
  const [order] = shellOrder("true");
  const answer = await allocateNow({ order, folder, script: "true" }, [], run).catch(
    (error) => error instanceof Busy && error.message,
  );
  expect([answer, readFileSync(join(folder, "tries"), "utf8")]).toEqual([outcome, "try\n".repeat(tries)]);
});
