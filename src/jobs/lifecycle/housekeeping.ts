// Removes what has been kept long enough: inputs, then logs and outputs, and last the jobs themselves.

import type { Timer } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import { isOver } from "../../contracts/broker.ts";
import type { BrokerContext } from "./context.ts";
import { deleteJobs, selectJobs } from "./job-rows.ts";
import { brokerTables } from "./tables.ts";

/** Soon enough for a broker that was started for one command. */
const FIRST_AFTER_MS = 3000;
const EVERY_MS = 3_600_000;
const JOBS_A_COMMIT = 200;

export function startHousekeeping(context: BrokerContext): Timer {
  const { clock, log } = context;
  let isCancelled = false;
  const round = async (): Promise<void> => {
    await tidy(context).catch((error) => {
      if (!isCancelled) log.warn(`old jobs could not be removed: ${messageOf(error)}`);
    });
    if (!isCancelled) timer = clock.after(EVERY_MS, round);
  };
  let timer = clock.after(FIRST_AFTER_MS, round);
  return {
    cancel() {
      isCancelled = true;
      timer.cancel();
    },
  };
}

async function tidy(context: BrokerContext): Promise<void> {
  const { keep_inputs, keep_outputs, keep_jobs } = context.settings();
  const now = context.clock.now();
  await context.inputs.sweep(keep_inputs);
  await clearOutputs(context, now - Math.min(keep_outputs, keep_jobs));
  await forgetJobs(context, now - keep_jobs);
}

async function clearOutputs({ store, book, results }: BrokerContext, endedBefore: number): Promise<void> {
  // A node that has yet to run may need its parents' output.
  const open = new Set(book.jobs().flatMap((job) => (job.gated && !isOver(job.state) ? job.submission : [])));
  for (;;) {
    const jobs = await selectJobs(store, (all) => {
      const query = all.where("cleared", "=", 0).where("ended_at", "<", endedBefore).limit(JOBS_A_COMMIT);
      return open.size === 0 ? query : query.where("submission_id", "not in", [...open]);
    });
    if (jobs.length === 0) return;
    // Files first: that makes room on a full disk, and a crash between the two leaves none behind.
    for (const job of jobs) results.remove(job);
    await book.tellStored(jobs, { kind: "cleared" });
  }
}

async function forgetJobs({ store, lease }: BrokerContext, endedBefore: number): Promise<void> {
  for (;;) {
    const rows = await brokerTables(store)
      .selectFrom("broker_jobs")
      .select("id")
      .where("cleared", "=", 1)
      .where("ended_at", "<", endedBefore)
      .where("active", "=", 0)
      .limit(JOBS_A_COMMIT)
      .execute();
    if (rows.length === 0) return;
    const ids = rows.map(({ id }) => id);
    await lease.write((transaction) => deleteJobs(transaction, ids));
  }
}
