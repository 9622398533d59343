// Lists of tasks, the search for room, and sites whose arrays the lab's Slurm cannot stand for.

import { mkdirSync } from "node:fs";
import { expect, test } from "vitest";
import { shellOrder } from "../../../../test/support/job-site.ts";
import { scratchDir } from "../../../../test/support/scratch.ts";
import type { RunCommand } from "../../../base/command.ts";
import { NoRoom, submissionError } from "./refusals.ts";
import { SlurmScheduler } from "./slurm.ts";
import { joinTasks, tasksIn } from "./slurm-array.ts";
import { submitMost } from "./slurm-limits.ts";
import { Workdir } from "./workdir.ts";

const said = (status: number, stdout: string, stderr = "") =>
  ({ kind: "exited", status, stdout, stderr, truncated: false }) as const;

test("lists of tasks are read and written as Slurm has them", () => {
  const ids = (text: string) => tasksIn(text).map(([id]) => id);
  expect(["7", "7_3", "7_[0-2,9%2]"].map(ids)).toEqual([[], ["7_3"], ["7_0", "7_1", "7_2", "7_9"]]);
  expect(joinTasks(["7_10", "5", "7_9", "8_1", "7_2"])).toEqual(["5", "7_[2,9-10]", "8_[1]"]);
});

test.each([0, 1, 37, 500, 999, 1000])("room for %i of 1,000 is found in at most 11 commands", async (room) => {
  let [taken, commands] = [0, 0];
  const submit = async (from: number, count: number) => {
    commands += 1;
    if (taken + count > room) throw new NoRoom("full");
    taken += count;
    return Array.from({ length: count }, (_, step) => `${from + step}`);
  };
  const { batchIds, error } = await submitMost(1000, () => false, submit);
  expect(batchIds).toEqual(Array.from({ length: room }, (_, index) => `${index}`));
  expect([error instanceof NoRoom, commands <= 11]).toEqual([room < 1000, true]);
});

test.each([
  "sbatch: error: QOSMaxSubmitJobPerUserLimit\nsbatch: error: Batch job submission failed: Job violates accounting/QOS policy",
  "sbatch: error: AssocGrpSubmitJobsLimit",
  "qsub: would exceed queue workq's per-user limit",
  "qsub: Maximum number of jobs already in queue for user",
])("%s means waiting", (stderr) => {
  expect(submissionError("sbatch", said(1, "", stderr), shellOrder("true")[0])).toBeInstanceOf(NoRoom);
});

async function submitted(config: string, refusalOfArrays?: string) {
  const commands: string[] = [];
  const run: RunCommand = async ([program, ...words]) => {
    if (program !== "sbatch") return said(0, program === "scontrol" ? config : "");
    const array = words.find((word) => word.startsWith("--array="));
    if (array && refusalOfArrays) return said(1, "", refusalOfArrays);
    return said(0, `${commands.push(array ?? "one")};far\n`);
  };
  const workdir = new Workdir(scratchDir(), "");
  const launches = [1, 1, 2, 1].map((cpus) => {
    const [order] = shellOrder("true", { resources: { cpus } });
    mkdirSync(workdir.folder(order.id).path);
    return { order, folder: workdir.folder(order.id).path, script: "#!/bin/sh\n" };
  });
  const ids: string[] = [];
  for (const lot of await new SlurmScheduler(workdir, run).group(launches)) {
    ids.push(...(await lot.submit(() => false)).batchIds);
  }
  return ids.join(" ");
}

test("only like jobs share an array, within the site's limits, and singly where it takes no arrays", async () => {
  expect(await submitted("")).toBe("1_0;far 1_1;far 1_2;far 2;far");
  expect(await submitted("SchedulerParameters = defer,max_array_tasks=2")).toBe("1_0;far 1_1;far 2;far 3;far");
  expect(await submitted("MaxArraySize = 0")).toBe("1;far 2;far 3;far 4;far");
  expect(await submitted("", "sbatch: error: Job arrays are not allowed here")).toBe("1;far 2;far 3;far 4;far");
});
