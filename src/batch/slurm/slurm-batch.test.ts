// What a real Slurm cannot be made to do at will. test/slurm.test.ts has the rest.

import fc from "fast-check";
import { describe, expect, test } from "vitest";
import type { CommandResult, RunCommand } from "../../base/command.ts";
import { expandHostlist } from "../../base/hostlist.ts";
import { BatchError } from "../batch-system.ts";
import { parseUsableResources } from "./nodes.ts";
import { SlurmBatch } from "./slurm-batch.ts";

const NODE = "NodeName=n1 \n   CPUAlloc=0 CPUTot=4 CPULoad=0\n   State=IDLE Weight=1\n   Partitions=main \n\n";
const PARTITION = "PartitionName=main Default=YES MaxTime=00:30:00 State=UP TotalNodes=1\n";
const HEADING = ["JOBID", "USER", "PARTITION", "STATE", "NODELIST", "CPUS", "START_TIME", "NAME"];
const JOB = ["7", "ann", "main", "RUNNING", "n[1-2]", "8", "1700000000", "solve"];

function printed(stdout: string, truncated = false): CommandResult {
  return { kind: "exited", status: 0, stdout, stderr: "", truncated };
}

function answering(result: CommandResult): SlurmBatch {
  return new SlurmBatch({ run: async () => result });
}

function queue(rows: string[][], damage = (text: string) => text): SlurmBatch {
  const run: RunCommand = async (_, { env }) => {
    const mark = env?.SQUEUE_FORMAT?.split(/%\d*\w/)[1] ?? "";
    return printed(damage([HEADING, ...rows].map((row) => `${[...row, row[0]].join(mark)}${mark}\n`).join("")));
  };
  return new SlurmBatch({ run });
}

describe("what cannot be read whole is an error", () => {
  const output = { stdout: "", stderr: "", truncated: false };
  test.each<[string, CommandResult]>([
    ["no output", printed("")],
    ["other text", printed("hello\n\n")],
    ["a missing program", { kind: "not-started", cause: "not installed" }],
    ["a crash", { kind: "signalled", signal: "SIGSEGV", ...output }],
    ["a hang", { kind: "timed-out", afterMs: 20_000, gone: Promise.resolve(), ...output }],
  ])("%s", async (_, result) => {
    for (const list of ["nodes", "partitions", "jobs"] as const) {
      await expect(answering(result)[list]()).rejects.toThrow(BatchError);
    }
  });

  test("output over the size limit", async () => {
    await expect(answering(printed(NODE, true)).nodes()).rejects.toThrow("more than 256 MiB");
  });

  test("a record cut anywhere", async () => {
    expect(await answering(printed(NODE)).nodes()).toHaveLength(1);
    expect(await answering(printed(PARTITION)).partitions()).toMatchObject([{ maxSeconds: 1800 }]);
    for (let cut = 1; cut < 60; cut++) {
      await expect(answering(printed(NODE.slice(0, -cut))).nodes()).rejects.toThrow(BatchError);
      await expect(answering(printed(PARTITION.slice(0, -cut))).partitions()).rejects.toThrow(BatchError);
      await expect(queue([JOB], (text) => text.slice(0, -cut)).jobs()).rejects.toThrow(BatchError);
    }
  });

  test("a missing, repeated or malformed part", async () => {
    await expect(answering(printed(NODE.replace("State", "Mood"))).nodes()).rejects.toThrow("no valid State");
    await expect(answering(printed(NODE + NODE)).nodes()).rejects.toThrow("n1 is listed twice");
    await expect(queue([JOB.with(4, "n[1-")]).jobs()).rejects.toThrow(BatchError);
    await expect(queue([JOB.with(6, "Ystday 12:00")]).jobs()).rejects.toThrow("malformed");
  });
});

test("a cluster may say that it has no nodes or partitions", async () => {
  expect(await answering(printed("No nodes in the system\n")).nodes()).toEqual([]);
  expect(await answering(printed("No partitions in the system\n")).partitions()).toEqual([]);
});

test("a reason left behind on a node in service is dropped", async () => {
  const stale = NODE.replace("\n\n", "\n   Reason=drover: disk [root@1700000000]\n\n");
  expect(await answering(printed(stale)).nodes()).toMatchObject([{ reason: null, reasonBy: null }]);
  const drained = await answering(printed(stale.replace("IDLE", "IDLE+DRAIN"))).nodes();
  expect(drained).toMatchObject([{ reason: "drover: disk", reasonBy: "root" }]);
});

test.each([
  ["(null)", 0],
  ["gpu:8", 8],
  ["gpu:a100:4(S:0,2),gpu:1g.5gb:7(S:1),shard:a100:64", 11],
  ["gpumem:no_consume:80,vgpu:2,gpu:2080:2", 2],
])("Gres=%s is %i GPUs", (gres, gpus) => {
  const record = NODE.replace("CPUTot", "CPUEfctv=3 CPUTot").replace("   State", `   Gres=${gres}\n   State`);
  expect(parseUsableResources(record)).toEqual({ cpus: 3, gpus });
});

test("any names give exactly one job each", async () => {
  const names = fc.array(fc.string({ unit: "binary-ascii" }));
  const property = fc.asyncProperty(names, async (given) => {
    const jobs = await queue(given.map((name) => JOB.with(7, name))).jobs();
    expect(jobs.map((job) => job.name)).toEqual(given.map((name) => name.trimEnd()));
  });
  await fc.assert(property, { seed: 1 });
});

describe("changes", () => {
  function recording() {
    const calls: (readonly string[])[] = [];
    const run: RunCommand = async (argv) => {
      calls.push(argv);
      return printed("");
    };
    return { calls, batch: new SlurmBatch({ run, helper: "/nonexistent" }) };
  }

  test("many nodes take one command, and none take none", async () => {
    const { calls, batch } = recording();
    await batch.drain(expandHostlist("n[00001-10000]"), "why");
    await batch.resume([]);
    expect(calls).toEqual([["scontrol", "update", "NodeName=n[00001-10000]", "State=drain", "Reason=why"]]);
  });

  test("names that do not fold are split to fit a command line", async () => {
    const { calls, batch } = recording();
    const names = expandHostlist("rack[1-10000]-compute-node");
    await batch.resume(names);
    const hostlists = calls.map((argv) => argv[2]?.replace("NodeName=", "") ?? "");
    expect(Math.max(...hostlists.map((text) => text.length))).toBeLessThanOrEqual(100_000);
    expect(hostlists.flatMap((text) => expandHostlist(text))).toEqual(names);
  });

  test("a bad name or reason reaches no command", async () => {
    const { calls, batch } = recording();
    for (const name of ["", "all", "n[1-2]", "n1 State=down", "/etc/hosts"]) {
      await expect(batch.resume(["n1", name])).rejects.toThrow("is not a node name");
    }
    for (const reason of ["", '"quoted"', "two\nlines"]) {
      await expect(batch.drain(["n1"], reason)).rejects.toThrow("is not short, plain text");
    }
    expect(calls).toEqual([]);
  });
});

test("a reserved job's time in the queue does not count against its timeout", async () => {
  let polls = 0;
  let finish = (): void => {};
  const run: RunCommand = async (argv, { timeoutMs }) => {
    if (argv[0] === "squeue" && ++polls === 2) finish();
    if (argv[0] === "squeue") return printed("PENDING ReqNodeNotAvail\n");
    if (argv[0] !== "srun") return printed(argv.includes("partitions") ? PARTITION : NODE);
    return new Promise((resolve) => {
      const output = { stdout: "", stderr: `${argv.at(-2)} began\n`, truncated: false };
      const killed = { kind: "timed-out", afterMs: timeoutMs, gone: Promise.resolve(), ...output } as const;
      setTimeout(() => resolve(killed), timeoutMs).unref();
      finish = () => resolve({ kind: "exited", status: 0, ...output });
    });
  };
  const job = { reservation: "drover-job", node: "n1", argv: ["true"], options: [], timeoutMs: 1000 };
  const result = await new SlurmBatch({ run }).reservations.run({ ...job, signal: new AbortController().signal });
  expect(result).toMatchObject({ kind: "exited", status: 0 });
});
