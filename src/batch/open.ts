// Opens the batch system that the configuration names, or else the one that this machine is set up for.

import type { BatchSystem } from "./batch-system.ts";
import { LocalBatch } from "./local.ts";
import { slurmIsConfigured } from "./slurm/detect.ts";
import { SlurmBatch } from "./slurm/slurm-batch.ts";

export interface BatchOptions {
  /** Default: detected. */
  readonly kind?: "slurm" | "local";
  /** The path of drover-helper, for a process that is not root. */
  readonly helper?: string;
}

export async function openBatchSystem(options: BatchOptions): Promise<BatchSystem> {
  const kind = options.kind ?? (slurmIsConfigured() ? "slurm" : "local");
  return kind === "slurm" ? new SlurmBatch({ helper: options.helper }) : new LocalBatch();
}
