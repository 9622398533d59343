// What the lab's Slurm cannot be made to say. test/job-site-slurm.test.ts has the rest.

import { expect, test } from "vitest";
import { shellOrder } from "../../../../test/support/job-site.ts";
import { scratchDir } from "../../../../test/support/scratch.ts";
import type { RunCommand } from "../../../base/command.ts";
import { localBatchState } from "../../../info/model/batch-state.ts";
import { SiteRefused } from "../job-site.ts";
import { jobEnvironment } from "./environment.ts";
import { submissionError } from "./refusals.ts";
import { SlurmScheduler } from "./slurm.ts";
import { batchIdIn, sbatchOptions } from "./slurm-request.ts";
import { Workdir } from "./workdir.ts";

/** By the program and its cluster, such as `squeue far`. What is not given fails. */
function slurm(tables: Record<string, string[][]>) {
  const calls: string[] = [];
  const run: RunCommand = async (argv, { env }) => {
    const option = (name: string) => argv.find((word) => word.startsWith(`--${name}=`))?.split("=")[1];
    calls.push(argv.join(" "));
    const rows = tables[[argv[0], option("clusters")].join(" ").trim()];
    const mark = option("delimiter") ?? /^%i(.*?)%T/.exec(env?.SQUEUE_FORMAT ?? "")?.[1];
    const heading = argv[0] === "sacct" ? ["JobID", "State", "JobName"] : ["JOBID", "STATE", "REASON", "NAME"];
    const lines = [heading, ...(rows ?? [])].map((cells) => `${cells.join(mark)}${mark}\n`);
    const stdout = `Maintenance on Monday\n${lines.join("")}`;
    return { kind: "exited", status: rows ? 0 : 1, stdout, stderr: rows ? "" : "no answer", truncated: false };
  };
  return { scheduler: new SlurmScheduler(new Workdir(scratchDir(), ""), run), calls };
}

test.each([
  ["42\n", "42"],
  ["42;far\n", "42;far"],
  ["Submitted batch job 42 on cluster far\n", "42;far"],
  ["sbatch: charged 500 hours\nSubmitted batch job 7\n", "7"],
  ["Hours left:\n500\nSubmitted batch job 7\n", "7"],
  ["*** 3 days to go ***\r\n7\r\nBye\r\n", "7"],
  ["Hours left:\n500\n7\n", undefined],
  ["", undefined],
])("the id in %j is %s", (output, id) => expect(batchIdIn(output)).toBe(id));

test("each cluster is asked once, and accounting tells of the jobs that it has forgotten", async () => {
  const { scheduler, calls } = slurm({
    squeue: [
      ["1", "FAILED", "None", "drover-twice-1"],
      ["2", "PENDING", "Priority", "drover-twice-1"],
      ["3", "RUNNING", "None", "a name\n4 RUNNING drover-reused-1"],
      ["5", "A_NEW_STATE", "None", "drover-strange-1"],
    ],
    "squeue far": [["1", "COMPLETING", "None", "drover-far-1"]],
    sacct: [
      ["6", "COMPLETED", "drover-done-1"],
      ["7", "CANCELLED by 1000", "drover-ended-1"],
      ["8", "RUNNING", "drover-runaway-1"],
    ],
    "sacct far": [["9", "OUT_OF_MEMORY", "drover-big-1"]],
  });
  const asked = {
    twice: "1",
    far: "1;far",
    reused: "3",
    strange: null,
    done: "6",
    ended: "7",
    runaway: "8",
    big: "9;far",
  };
  const seen = await scheduler.look(Object.entries(asked).map(([name, batchId]) => ({ id: `${name}-1`, batchId })));
  expect(Object.fromEntries([...seen].map(([id, { batchId, batch }]) => [id, `${batchId} ${batch}`]))).toEqual({
    "twice-1": "2 pending",
    "far-1": "1;far running",
    "strange-1": "5 running",
    "done-1": "6 completed",
    "ended-1": "7 cancelled",
    "big-1": "9;far out-of-memory",
  });
  expect(calls).toHaveLength(4);
});

test("a job on another cluster is cancelled there, and is unknown while that does not answer", async () => {
  const far = [{ id: "far-1", batchId: "1;far" }];
  const { scheduler, calls } = slurm({
    squeue: [],
    "squeue far": [["1", "RUNNING", "None", "drover-far-1"]],
    "scancel far": [],
  });
  await scheduler.cancel(far);
  expect(calls.at(-1)).toBe("scancel --quiet --clusters=far 1");
  await expect(slurm({ squeue: [], scontrol: [] }).scheduler.look(far)).rejects.toThrow("no answer");
});

test.each([
  ["Socket timed out on send/recv operation", undefined],
  ["Unable to contact slurm controller (receive failure)", undefined],
  ["Unable to contact slurm controller (connect failure)", "site"],
  ["Invalid account or account/partition combination specified", "owner"],
  ["User's group not permitted to use this partition", "owner"],
  ["Requested time limit is invalid (missing or exceeds some limit)", "job"],
])("after %s the fault is: %s", (said, fault) => {
  const stderr = `sbatch: error: Batch job submission failed: ${said}\n`;
  const result = { kind: "exited", status: 1, stdout: "", stderr, truncated: false } as const;
  const error = submissionError("sbatch", result, shellOrder("true")[0]);
  expect(error instanceof SiteRefused ? error.fault : undefined).toBe(fault);
});

test.each([
  ["a100_80gb", "--gres=gpu:a100_80gb:2"],
  [undefined, "--gres=gpu:2"],
  ["v100", "--gres=gpu:A100:2"],
])("two A100 where Slurm's type is %s are %s", (gpuModel, option) => {
  const [order] = shellOrder("true", { resources: { gpus: 2, gpuModel: "A100" } });
  const nodes = localBatchState("n1", []).nodes.map((node) => ({ ...node, machine: { gpuModel } }));
  expect(sbatchOptions(order, "/w", nodes)).toContain(option);
});

test("a job inherits neither Drover's secrets nor the allocation that the broker runs in", () => {
  const kept = { PATH: "/bin", SLURM_CONF: "/c", SBATCH_ACCOUNT: "a", PBS_SERVER: "s" };
  const withheld = { DROVER_TOKEN: "t", SLURM_JOB_ID: "1", SBATCH_WAIT: "1", PBS_NODEFILE: "/n", PMIX_RANK: "0" };
  expect(jobEnvironment({ ...kept, ...withheld })).toEqual(kept);
});
