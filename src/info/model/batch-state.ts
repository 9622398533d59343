// One reading of a batch system, and what stands for one on a machine that has none.

import { cpus, machine, totalmem } from "node:os";
import type { BatchSystem } from "../../batch/batch-system.ts";
import type { BatchJob, BatchNode } from "../../contracts/batch.ts";
import type { BatchState } from "./inputs.ts";

export const LOCAL = "local";

/** For any batch system but `local`, here or over ssh. */
export async function readBatchState(batch: BatchSystem): Promise<BatchState> {
  const [nodes, partitions, jobs, version] = await Promise.all([
    batch.nodes(),
    batch.partitions(),
    batch.jobs(),
    batch.version?.().catch(() => undefined),
  ]);
  return { system: batch.name, version, nodes, partitions, jobs };
}

/** One queue, whose only node is this machine. */
export function localBatchState(name: string, jobs: readonly BatchJob[]): BatchState {
  const allocatedCpus = jobs.reduce((sum, job) => sum + (job.state === "running" ? job.cpus : 0), 0);
  const node: BatchNode = {
    name,
    state: allocatedCpus > 0 ? "mixed" : "idle",
    understood: true,
    drain: false,
    down: false,
    busy: allocatedCpus > 0,
    responding: true,
    powerSaved: false,
    rebooting: false,
    maintenance: false,
    reason: null,
    reasonBy: null,
    address: name,
    hostname: name,
    partitions: [LOCAL],
    cpus: cpus().length || 1,
    allocatedCpus,
    machine: { memoryBytes: totalmem(), architecture: machine() },
  };
  const partition = { name: LOCAL, state: "up", isDefault: true, nodes: 1, maxSeconds: null };
  return { system: LOCAL, nodes: [node], partitions: [partition], jobs };
}
