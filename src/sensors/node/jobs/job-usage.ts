// What each job uses of this node, from one census to the next.

import { GpuReader } from "../gpu/gpu-reader.ts";
import type { Machine } from "../machine.ts";
import { put, type Values } from "../node-sensor.ts";
import { growth } from "../rates.ts";
import { cgroupUsage } from "./job-cgroup.ts";
import { type Census, isDaemon, type NodeJob } from "./node-jobs.ts";
import { type Process, TICKS_A_SECOND } from "./process-list.ts";

interface Counted {
  readonly job: NodeJob;
  /** By its control group; NaN where that counts nothing. */
  readonly cpuSeconds: number;
  readonly memoryBytes: number;
}

export interface JobCounters {
  readonly census: Census;
  readonly jobs: ReadonlyMap<string, Counted>;
}

const UNCOUNTED = { cpuSeconds: Number.NaN, memoryBytes: Number.NaN };

export function countJobs(root: string, census: Census): JobCounters | undefined {
  const named = [...census.jobs.values()].filter(({ id }) => id !== "");
  if (named.length === 0) return undefined;
  const counted = (job: NodeJob): Counted => ({
    job,
    ...(job.cgroup ? cgroupUsage(root, job.cgroup.path) : UNCOUNTED),
  });
  return { census, jobs: new Map(named.map((job) => [job.id, counted(job)])) };
}

export function jobUsage(
  machine: Machine,
  now: JobCounters,
  before: JobCounters | undefined,
  seconds: number,
): Record<string, Values> {
  const gpus = machine.shared(GpuReader).latest() ?? [];
  const instances: Record<string, Values> = {};
  for (const [id, { job, cpuSeconds, memoryBytes }] of now.jobs) {
    const own = job.members.filter((process) => process.state !== "Z" && !isDaemon(process, "slurmstepd"));
    const values: Values = { processes: own.length };
    put(values, "memory_bytes", Number.isNaN(memoryBytes) ? sum(own, (one) => one.residentBytes) : memoryBytes);
    const earlier = before?.jobs.get(id);
    if (earlier) {
      const used = Number.isNaN(cpuSeconds)
        ? ticksBetween(earlier.job.members, job.members) / TICKS_A_SECOND
        : growth(cpuSeconds, earlier.cpuSeconds);
      put(values, "cpu_percent", (100 * used) / seconds);
    }
    if (gpus.length > 0) {
      const ours = ({ pid }: { readonly pid: number }): boolean => now.census.jobOf.get(pid) === job;
      const used = gpus.filter(({ processes }) => processes.some(ours));
      const onGpus = used.flatMap(({ processes }) => processes.filter(ours));
      // A GPU tells only how busy it is as a whole, so its processes get equal shares.
      const busy = sum(used, ({ busyPercent = Number.NaN, processes }) => {
        return (busyPercent * processes.filter(ours).length) / processes.length;
      });
      put(values, "gpu_percent", busy);
      put(
        values,
        "gpu_memory_bytes",
        sum(onGpus, ({ memoryBytes = Number.NaN }) => memoryBytes),
      );
    }
    instances[id] = values;
  }
  return instances;
}

/** A process that ends hands its time to its parent, so what it had already used must not count again. */
function ticksBetween(before: readonly Process[], now: readonly Process[]): number {
  const ticks = ({ cpuTicks, childTicks }: Process): number => cpuTicks + childTicks;
  const alive = new Set(now.map(({ key }) => key));
  const byPid = new Map(before.map((process) => [process.pid, process]));
  const stillCounted = (process: Process): boolean => {
    let heir: Process | undefined = process;
    for (let steps = 0; heir && steps <= before.length; steps++) {
      if (alive.has(heir.key)) return true;
      heir = byPid.get(heir.parent);
    }
    return false;
  };
  return Math.max(0, sum(now, ticks) - sum(before.filter(stillCounted), ticks));
}

function sum<Item>(items: readonly Item[], amount: (item: Item) => number): number {
  return items.reduce((total, item) => total + amount(item), 0);
}
