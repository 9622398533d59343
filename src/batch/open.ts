// Opens the batch system that the configuration names, or else the one that this machine is set up for.

import type { BatchSystem } from "./batch-system.ts";
import { LocalBatch } from "./local.ts";
import { pbsIsConfigured } from "./pbs/installation.ts";
import { slurmIsConfigured } from "./slurm/detect.ts";
import { SlurmBatch } from "./slurm/slurm-batch.ts";

export interface BatchOptions {
  /** Default: detected. */
  readonly kind?: "slurm" | "pbs" | "local";
  /** The path of drover-helper, for a process that is not root. */
  readonly helper?: string;
}

/** Slurm comes first: it ships commands named like PBS's, and sites that moved to it keep PBS's files. */
export function detectBatchKind(): "slurm" | "pbs" | undefined {
  if (slurmIsConfigured()) return "slurm";
  return pbsIsConfigured() ? "pbs" : undefined;
}

export async function openBatchSystem(options: BatchOptions): Promise<BatchSystem> {
  const { kind = detectBatchKind(), helper } = options;
  if (kind === "pbs") {
    const { PbsBatch } = await import("./pbs/pbs-batch.ts");
    return new PbsBatch({ helper });
  }
  return kind === "slurm" ? new SlurmBatch({ helper }) : new LocalBatch();
}
