// The control group in which Slurm or PBS keeps a job, and what it has counted.

import { join } from "node:path";
import { readStart } from "./process-list.ts";

export interface JobCgroup {
  /** The job's own folder within a hierarchy. */
  readonly path: string;
  /** Undefined where the folder is not named after it, as from Slurm 26.05 on. */
  readonly job: string | undefined;
  readonly owner: number | undefined;
}

// Anchored at the root: a user may make any tree below their own part of user.slice.
const JOB_FOLDERS = [
  /^\/slurm(?:_[^/]+)?\/uid_(?<owner>\d+)\/job_(?<job>\d+)(?=\/|$)/,
  /^\/system\.slice\/(?:[^/]+_)?slurmstepd\.scope\/(?:job_(?<job>\d+)|s[0-9A-Z]{13})(?=\/|$)/,
  /^\/(?:(?:pbs_jobs|pbspro)(?:\.service\/(?:jobid|jobs))?|torque)\/(?<job>\d[^/]*)/,
];

/** Takes the text of /proc/PID/cgroup. */
export function jobCgroupIn(text: string): JobCgroup | undefined {
  for (const line of text.split("\n")) {
    const path = line.replace(/^[^:]*:[^:]*:/, "");
    for (const pattern of JOB_FOLDERS) {
      const match = pattern.exec(path);
      if (!match) continue;
      const { job, owner } = match.groups ?? {};
      return { path: match[0], job, owner: owner === undefined ? undefined : Number(owner) };
    }
  }
  return undefined;
}

/** NaN for what the job's controllers do not count. Memory leaves out the page cache. */
export function cgroupUsage(root: string, path: string): { cpuSeconds: number; memoryBytes: number } {
  const read = (controller: string, file: string): string =>
    readStart(join(root, "sys/fs/cgroup", controller, path, file));
  const number = (text: string, key: string): number => Number(new RegExp(`^${key} (\\d+)`, "m").exec(text)?.[1]);
  const unified = read("", "cpu.stat");
  if (unified !== "") {
    const memory = read("", "memory.stat");
    return {
      cpuSeconds: number(unified, "usage_usec") / 1e6,
      memoryBytes: number(memory, "anon") + number(memory, "shmem"),
    };
  }
  const memory = read("memory", "memory.stat");
  return {
    cpuSeconds: Number.parseInt(read("cpuacct", "cpuacct.usage"), 10) / 1e9,
    memoryBytes: number(memory, "total_rss") + (number(memory, "total_shmem") || 0),
  };
}
