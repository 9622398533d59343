// Removes a job that is over at its owner's wish: its record, its logs and output, and the inputs that only it had.

import { withDeadline } from "../../base/clock.ts";
import type { BrokerContext } from "./context.ts";
import { type Job, openAttempt } from "./job.ts";
import { deleteJobs } from "./job-rows.ts";
import { brokerTables } from "./tables.ts";

const CLEANING_MS = 3000;

/** False, and the job stays, unless its site is rid of it within a while. */
export async function forgetJob(context: BrokerContext, job: Job): Promise<boolean> {
  const { book, results, inputs, lease } = context;
  if (!(await cleaned(context, job))) return false;
  // Output that was left at the site is removed there only now.
  await book.tellStored([job], { kind: "cleared" });
  if (!(await cleaned(context, job))) return false;
  let isGone = false;
  // As an amendment, so that no resubmission comes in between.
  await book.amend(job.submission, async ([stored]) => {
    if (stored && (!stored.cleared || openAttempt(stored))) return undefined;
    results.remove(job);
    const unshared = await lease.write(async (transaction) => {
      const sums = brokerTables(transaction).selectFrom("broker_inputs").select("sha256");
      const others = sums.where("submission_id", "!=", job.submission);
      const own = await sums.where("submission_id", "=", job.submission).where("sha256", "not in", others).execute();
      await deleteJobs(transaction, [job.id]);
      return own;
    });
    const lastUse = job.attempts.at(-1)?.startedAt ?? job.endedAt ?? job.submittedAt;
    for (const { sha256 } of unshared) inputs.removeUnlessUsedAfter(job.owner, sha256, lastUse);
    isGone = true;
    return undefined;
  });
  return isGone;
}

async function cleaned({ book, clock }: BrokerContext, { id }: Job): Promise<boolean> {
  const isClean = (): boolean => book.get(id) === undefined;
  if (isClean()) return true;
  let stopListening = (): void => {};
  const done = new Promise<void>((resolve) => {
    stopListening = book.listen(() => isClean() && resolve());
  });
  await withDeadline(clock, CLEANING_MS, done).catch(() => {});
  stopListening();
  return isClean();
}
