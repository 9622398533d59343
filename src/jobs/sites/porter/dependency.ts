// How each batch system is told that an attempt comes after others. The runner checks that they succeeded.

import type { AttemptOrder } from "../../../contracts/attempt.ts";
import type { QueueEntry } from "./local-queue.ts";

function awaitedBatchIds({ after = [] }: AttemptOrder): string[] {
  return after.flatMap(({ batchId }) => batchId ?? []);
}

/** Options of sbatch. By default a job whose parent has failed would stay queued for ever. */
export function slurmDependency(order: AttemptOrder): Record<string, string> {
  const numbers = awaitedBatchIds(order).map((id) => id.replace(/;.*/, ""));
  return numbers.length === 0 ? {} : { dependency: ["afterok", ...numbers].join(":"), "kill-on-invalid-dep": "yes" };
}

export function pbsDependency(order: AttemptOrder): string[] {
  const ids = awaitedBatchIds(order);
  return ids.length === 0 ? [] : ["-W", `depend=${["afterok", ...ids].join(":")}`];
}

/** On the local machine: the first that waits for no other job. Parents come before their children. */
export function firstFree(waiting: readonly QueueEntry[], running: readonly QueueEntry[]): QueueEntry | undefined {
  const open = new Set(running.map(({ id }) => id));
  for (const entry of waiting) {
    if (!entry.after?.some((id) => open.has(id))) return entry;
    open.add(entry.id);
  }
  return undefined;
}
