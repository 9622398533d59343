// Layouts that the lab lacks, as made-up trees. test/jobs.test.ts has real jobs.

import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { ManualClock } from "../../../../test/support/manual-clock.ts";
import { processFiles, processTree } from "../../../../test/support/process-tree.ts";
import { writeTree } from "../../../../test/support/scratch.ts";
import type { Readings } from "../../../contracts/readings.ts";
import { GpuReader } from "../gpu/gpu-reader.ts";
import { Machine } from "../machine.ts";
import { JOBS_SENSORS } from "./index.ts";
import { NodeJobs } from "./node-jobs.ts";

const step = (pid: number, job: number) => ({ pid, name: "slurmstepd", title: `slurmstepd: [${job}.batch]` });

function open(root: string) {
  const clock = new ManualClock();
  const machine = new Machine(root, clock);
  onTestFinished(() => machine.close());
  const [sensor] = JOBS_SENSORS.map((make) => make(machine));
  const sample = async () => {
    await clock.advance(10_000);
    const published: Readings = {};
    await sensor?.sample?.({ publish: (_, payload) => void Object.assign(published, payload) });
    return published.instances;
  };
  const members = () =>
    Object.fromEntries(
      [...machine.shared(NodeJobs).take().jobs].map(([id, job]) => [id, job.members.map(({ pid }) => pid).sort()]),
    );
  return { machine, sample, members };
}

test("only root's slurmstepd, and only the batch system's control groups, make a job", () => {
  const root = processTree([
    step(10, 7),
    { pid: 11, parent: 10, uid: 1000 },
    { ...step(12, 8), parent: 11, uid: 1000 },
    { ...step(13, 8), parent: 11 },
    { ...step(14, 9), uid: 1000 },
    { pid: 15, uid: 1000, cgroup: "0::/user.slice/user@1000.service/system.slice/slurmstepd.scope/job_9" },
  ]);
  expect(open(root).members()).toEqual({ 7: [10, 11, 12, 13] });
});

test.each([
  ["7", "4:memory:/slurm/uid_1000/job_7/step_0/task_0"],
  ["7", "4:cpu,cpuacct:/slurm_n1/uid_1000/job_7/step_extern"],
  ["7", "0::/system.slice/n1_slurmstepd.scope/job_7/step_0/user/task_0"],
  ["7[2].srv", "4:memory:/pbs_jobs.service/jobid/7[2].srv"],
  ["7.srv", "3:cpuset:/torque/7.srv"],
])("job %s by %s", (id, cgroup) => {
  expect(open(processTree([{ pid: 11, uid: 1000, cgroup }])).members()).toEqual({ [id]: [11] });
});

test("a control group without the job's number takes it from its slurmstepd", () => {
  const folder = "0::/system.slice/slurmstepd.scope/s5K1KKYAYG5D00";
  const root = processTree([
    { pid: 9, uid: 1000, cgroup: `${folder}/step_extern/user` },
    { ...step(10, 7), cgroup: `${folder}/step_extern/slurm` },
  ]);
  expect(open(root).members()).toEqual({ 7: [10, 9] });
});

test("a child of pbs_mom is in the job whose task file has its session", () => {
  const root = processTree(
    [
      { pid: 500, name: "pbs_mom" },
      { pid: 600, parent: 500, uid: 1000, session: 600 },
      { pid: 601, uid: 1000, session: 600 },
      { pid: 700, parent: 500, uid: 1001, session: 700 },
      { pid: 800, parent: 500, name: "hook", session: 800 },
    ],
    { "var/spool/pbs/mom_priv/jobs/41.srv.TK/00000001": "" },
  );
  const task = new Int32Array(100);
  task[89] = 600;
  writeFileSync(join(root, "var/spool/pbs/mom_priv/jobs/41.srv.TK/00000001"), task);
  expect(open(root).members()).toEqual({ "41.srv": [600, 601], "": [700] });
});

test.each([
  [
    "0::/system.slice/slurmstepd.scope/job_7/step_0",
    (seconds: number) => ({
      "sys/fs/cgroup/system.slice/slurmstepd.scope/job_7/cpu.stat": `usage_usec ${seconds * 1e6}\n`,
      "sys/fs/cgroup/system.slice/slurmstepd.scope/job_7/memory.stat": "anon 4000\nfile 99999\nshmem 96\n",
    }),
  ],
  [
    "4:memory:/slurm/uid_1000/job_7/step_0",
    (seconds: number) => ({
      "sys/fs/cgroup/cpuacct/slurm/uid_1000/job_7/cpuacct.usage": `${seconds * 1e9}\n`,
      "sys/fs/cgroup/memory/slurm/uid_1000/job_7/memory.stat": "rss 0\ntotal_rss 4000\ntotal_shmem 96\n",
    }),
  ],
])("use as counted by %s", async (cgroup, counters) => {
  const root = processTree([{ pid: 11, uid: 1000, cgroup }], counters(5));
  const { sample } = open(root);
  await sample();
  writeTree(root, counters(30));
  expect(await sample()).toEqual({ 7: { cpu_percent: 250, memory_bytes: 4096, processes: 1 } });
});

test("a child's time counts once when it ends, and a shared GPU is split", async () => {
  const shell = { pid: 11, parent: 10, uid: 1000, residentKib: 2 };
  const root = processTree([step(10, 7), shell, { pid: 12, parent: 11, uid: 1000, ticks: 5000 }]);
  const { sample, machine } = open(root);
  const gpus = [{ index: 0, busyPercent: 80, processes: [{ pid: 11, memoryBytes: 512 }, { pid: 99 }] }];
  vi.spyOn(machine.shared(GpuReader), "latest").mockReturnValue(gpus as never);
  await sample();
  rmSync(join(root, "proc/12"), { recursive: true });
  writeTree(root, processFiles({ ...shell, childTicks: 5400 }));
  expect(await sample()).toEqual({
    7: { cpu_percent: 40, memory_bytes: 2048, processes: 1, gpu_percent: 40, gpu_memory_bytes: 512 },
  });
});

test("an idle node's processes are not read until one is new", async () => {
  const root = processTree([{ pid: 5, name: "slurmd" }], { "proc/loadavg": "0 0 0 1/9 9\n" });
  const { sample, machine } = open(root);
  const take = vi.spyOn(machine.shared(NodeJobs), "take");
  for (let round = 0; round < 6; round++) expect(await sample()).toBeUndefined();
  expect(take).toHaveBeenCalledTimes(2);
  writeTree(root, { ...processFiles(step(10, 7)), "proc/loadavg": "0 0 0 1/9 11\n" });
  expect(await sample()).toHaveProperty("7");
});
