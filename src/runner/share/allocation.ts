// What a batch job's allocation has, and how a guest is told its part of it.

import { join } from "node:path";
import { writeFileAtomic } from "../../base/files.ts";
import { compressOrdered, withoutDomain } from "../../base/hostlist.ts";
import type { Resources } from "../../contracts/job-spec.ts";
import { MAX_SHARED_HOSTS } from "../../contracts/share.ts";
import type { Environment } from "../job-environment.ts";
import { detectAllocation, type HostCounts, isThisHost, type Scheduler, total } from "../mpi/allocation.ts";

const MEBIBYTE = 1 << 20;

export interface SharedHost {
  readonly name: string;
  readonly cpus: number;
  /** null: only the node's own memory is one. */
  readonly memoryLimit: number | null;
}

export interface SharedAllocation {
  readonly scheduler: Scheduler;
  /** This one first. */
  readonly hosts: readonly SharedHost[];
}

export function sharedAllocation(env: Environment, resources: Resources): SharedAllocation {
  // A guest may have a rank on each CPU, however many the batch job has given to each of its own.
  const { scheduler, slots } = detectAllocation({ ...env, SLURM_TASKS_PER_NODE: undefined }, resources.cpus);
  const all = [...slots].map(([name, cpus]) => ({ name, cpus, memoryLimit: memoryLimit(env, cpus, resources) }));
  const here = all.find(({ name }) => withoutDomain(name) === env.SLURMD_NODENAME || isThisHost(name));
  const hosts = here ? [here, ...all.filter((host) => host !== here)] : all;
  return { scheduler, hosts: hosts.slice(0, MAX_SHARED_HOSTS) };
}

function memoryLimit(env: Environment, cpus: number, resources: Resources): number | null {
  const mebibytes = Number(env.SLURM_MEM_PER_NODE) || Number(env.SLURM_MEM_PER_CPU) * cpus;
  return mebibytes > 0 ? mebibytes * MEBIBYTE : resources.memoryBytes;
}

/** The batch system's variables, as if the guest had been given just these ranks. Launchers go by them. */
export function guestVariables(
  scheduler: Scheduler,
  ranks: HostCounts,
  resources: Resources,
  folder: string,
): Environment {
  const { cpusARank } = resources;
  const withoutGpus = { CUDA_VISIBLE_DEVICES: "", ROCR_VISIBLE_DEVICES: "" };
  if (scheduler === "pbs") {
    const nodeFile = join(folder, "nodes");
    writeFileAtomic(nodeFile, [...ranks].map(([host, count]) => `${host}\n`.repeat(count)).join(""));
    return { ...withoutGpus, PBS_NODEFILE: nodeFile };
  }
  if (scheduler !== "slurm") return withoutGpus;
  const hosts = compressOrdered([...ranks.keys()]);
  const counts = [...ranks.values()];
  return {
    ...withoutGpus,
    SLURM_JOB_NODELIST: hosts,
    SLURM_NODELIST: hosts,
    SLURM_JOB_NUM_NODES: String(ranks.size),
    SLURM_NNODES: String(ranks.size),
    SLURM_NTASKS: String(total(ranks)),
    SLURM_NPROCS: String(total(ranks)),
    SLURM_TASKS_PER_NODE: counts.join(),
    SLURM_JOB_CPUS_PER_NODE: counts.map((count) => count * (cpusARank ?? 1)).join(),
    SLURM_CPUS_PER_TASK: cpusARank?.toString(),
    SLURM_NTASKS_PER_NODE: undefined,
    SLURM_TRES_PER_TASK: undefined,
    // Its steps would otherwise wait for the batch job's.
    SLURM_OVERLAP: "1",
  };
}
