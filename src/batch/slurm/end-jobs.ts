// Requeues or cancels jobs by the ids that squeue prints.

import { oneLine } from "../../base/text.ts";
import { BatchError, NotRequeueable } from "../batch-system.ts";
import { causeApartFrom, inGroups, startDeadline } from "../commands.ts";
import type { Attempt } from "./changes.ts";

// 12, the array task 12_3, the waiting tasks 12_[4-9%2], or the component 12+1 of a heterogeneous job.
const JOB_ID = /^[1-9]\d*(_\d+|_\[\d[\d,:-]*(%\d+)?\]|\+\d+)?$/;
const ENDED_ALREADY = /Invalid job id specified|already (finished|completing or completed)|: (No error|Success)$/;
// Of a job submitted with --no-requeue, and of one that srun or salloc started.
const NOT_REQUEUEABLE = /Requested operation is presently disabled|Only batch jobs are accepted/;
const IDS_IN_A_COMMAND = 500;

export async function endJobs(attempt: Attempt, ids: readonly string[], how: "requeue" | "cancel"): Promise<void> {
  const bad = ids.find((id) => !JOB_ID.test(id));
  if (bad !== undefined) throw new BatchError(`cannot ${how}: "${oneLine(bad, 80)}" is not a job id`);
  // Slurm requeues a heterogeneous job only as a whole, and takes no limit on running tasks in an id.
  const whole = new Set(ids.map((id) => id.replace(/\+\d+$|%\d+/, "")));
  // Without Incomplete, a job that has just finished would run again.
  const command = how === "requeue" ? ["scontrol", "requeue", "Incomplete"] : ["scancel"];
  const timeLeft = startDeadline();
  let firstCause: string | undefined;

  for (const group of inGroups([...whole], IDS_IN_A_COMMAND)) {
    const refusal = await attempt({ helper: [how, ...group], direct: [...command, ...group] }, timeLeft());
    firstCause ??= refusal && causeApartFrom(ENDED_ALREADY, refusal);
  }
  if (firstCause === undefined) return;
  const Failure = how === "requeue" && NOT_REQUEUEABLE.test(firstCause) ? NotRequeueable : BatchError;
  throw new Failure(`cannot ${how} ${oneLine(ids.join(","), 80)}: ${firstCause}`);
}
