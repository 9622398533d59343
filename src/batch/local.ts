// A machine with no batch system: nothing to list, and nothing to drain.

import type { BatchJob, BatchNode, BatchPartition, EndedJob } from "../contracts/batch.ts";
import { BatchError, type BatchSystem } from "./batch-system.ts";

export class LocalBatch implements BatchSystem {
  readonly name = "local";

  async nodes(): Promise<BatchNode[]> {
    return [];
  }

  async partitions(): Promise<BatchPartition[]> {
    return [];
  }

  async jobs(): Promise<BatchJob[]> {
    return [];
  }

  async endedJobs(): Promise<EndedJob[]> {
    return [];
  }

  async drain(): Promise<void> {
    throw noBatchSystem("drain");
  }

  async resume(): Promise<void> {
    throw noBatchSystem("resume");
  }
}

function noBatchSystem(verb: string): BatchError {
  return new BatchError(
    `cannot ${verb}: there is no batch system here. If there is, set "batch: slurm" or "batch: pbs" in drover.yaml`,
  );
}
