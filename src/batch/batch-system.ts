// The one interface to a batch system. Whatever cannot be read whole is an error, never a shorter list.

import { DroverError } from "../base/errors.ts";
import type { BatchJob, BatchNode, BatchPartition, EndedJob } from "../contracts/batch.ts";

export interface BatchSystem {
  readonly name: string;
  nodes(): Promise<BatchNode[]>;
  partitions(): Promise<BatchPartition[]>;
  jobs(): Promise<BatchJob[]>;
  /** The runs that ended at or after this time (milliseconds since 1970), as far as the batch system remembers. */
  endedJobs(since: number): Promise<EndedJob[]>;
  /** Keeps new jobs off the nodes, and replaces their reason. The reason must come from `batchReason`. */
  drain(nodes: readonly string[], reason: string): Promise<void>;
  resume(nodes: readonly string[]): Promise<void>;
}

/** The batch system could not be read or refused a change. A change may still have reached some nodes. */
export class BatchError extends DroverError {}

/** No call to a batch system takes longer. */
export const BATCH_DEADLINE_MS = 20_000;

const MAX_REASON_LENGTH = 200;

/** Text that every batch system stores and prints back unchanged: short, ASCII, with no quote, bar, backslash or &. */
export function batchReason(text: string): string {
  const plain = text
    .normalize("NFKD")
    .replace(/["'`\p{M}]/gu, "")
    .replace(/[|\\]/g, "/")
    .replaceAll("&", "+")
    .replace(/[\s\p{Cc}]+/gu, " ")
    .replace(/[^ -~]/gu, "?")
    .trim();
  return plain.length <= MAX_REASON_LENGTH ? plain : `${plain.slice(0, MAX_REASON_LENGTH - 3)}...`;
}
