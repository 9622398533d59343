// Requeues or cancels jobs by the ids that qstat prints. Never by force, which also reruns a job that forbids it.

import { oneLine } from "../../base/text.ts";
import type { BatchJob } from "../../contracts/batch.ts";
import { BatchError, NotRequeueable } from "../batch-system.ts";
import { causeApartFrom, inGroups, startDeadline } from "../commands.ts";
import type { Operator } from "./changes.ts";

// 12.head or the array's part 12[3].head. Not 12[].head, which is the whole array, nor "all".
const JOB_ID = /^\d+(\[\d+\])?(\.[\w.-]+)?$/;
const ENDED_ALREADY = /Unknown Job Id|nonexistent job id|Job has finished/;
// qdel says this only of a job that is ending or has ended.
export const ENDED_OR_ENDING = new RegExp(`${ENDED_ALREADY.source}|Request invalid for state of job`);
const NOT_REQUEUEABLE = /not rerunn?able/i;
const IDS_IN_A_COMMAND = 100;

export async function endJobs(
  operator: Operator,
  listJobs: () => Promise<BatchJob[]>,
  ids: readonly string[],
  how: "requeue" | "cancel",
): Promise<void> {
  const bad = ids.find((id) => !JOB_ID.test(id));
  if (bad !== undefined) throw new BatchError(`cannot ${how}: "${oneLine(bad, 80)}" is not a job id`);
  if (ids.length === 0) return;
  const timeLeft = startDeadline();
  const targets = how === "requeue" ? stillRunning(ids, await listJobs()) : ids;
  const [program, harmless] = how === "requeue" ? ["qrerun", ENDED_ALREADY] : ["qdel", ENDED_OR_ENDING];
  let firstCause: string | undefined;

  for (const group of inGroups([...new Set(targets)], IDS_IN_A_COMMAND)) {
    const change = { helper: [`pbs-${how}`, ...group], direct: [program, ...group] };
    const refusal = await operator.attempt(change, timeLeft);
    firstCause ??= refusal && causeApartFrom(harmless, refusal);
  }
  if (firstCause === undefined) return;
  const Failure = how === "requeue" && NOT_REQUEUEABLE.test(firstCause) ? NotRequeueable : BatchError;
  throw new Failure(`cannot ${how} ${oneLine(ids.join(","), 80)}: ${firstCause}`);
}

/** TORQUE's qrerun would run a job again that has completed. */
function stillRunning(ids: readonly string[], jobs: readonly BatchJob[]): string[] {
  const running = new Set(jobs.filter(({ state }) => state === "running" || state === "suspended").map(({ id }) => id));
  return ids.filter((id) => running.has(id));
}
