// Deletes old events and jobs, a few at a time so that the head goes on meanwhile.

import { setImmediate as yieldToOthers } from "node:timers/promises";
import type { Store } from "../store/store.ts";
import { CLOCK_SLACK_MS } from "./job-history.ts";
import type { JobTables } from "./job-tables.ts";

const ROWS_A_TURN = 1000;

export async function expireEvents(store: Store, before: number, stop: AbortSignal): Promise<void> {
  const tables = store.withTables<{ events: { id: number; time: number } }>();
  const old = tables.selectFrom("events").select("id").where("time", "<", before).limit(ROWS_A_TURN);
  await inTurns(stop, () => tables.deleteFrom("events").where("id", "in", old).executeTakeFirstOrThrow());
}

/** The runs that ended before then, with their nodes and phases. */
export async function expireJobs(store: Store, before: number, stop: AbortSignal): Promise<void> {
  const tables = store.withTables<JobTables>();
  const runs = tables.selectFrom("job_runs");
  const old = runs.select("id").where("ended_at", "<", before).orderBy("ended_at").orderBy("id").limit(ROWS_A_TURN);
  await inTurns(stop, () =>
    tables.transaction().execute(async (transaction) => {
      await transaction.deleteFrom("job_nodes").where("run_id", "in", old).execute();
      return await transaction.deleteFrom("job_runs").where("id", "in", old).executeTakeFirstOrThrow();
    }),
  );
  if (stop.aborted) return;
  // A run that is kept may have begun long before.
  const oldest = await runs.select("started_at").orderBy("started_at").limit(1).executeTakeFirst();
  const unused = Math.min(before, (oldest?.started_at ?? before) - CLOCK_SLACK_MS);
  const phases = tables.selectFrom("job_phases").select("origin").where("time", "<", unused).limit(ROWS_A_TURN);
  await inTurns(stop, () => tables.deleteFrom("job_phases").where("origin", "in", phases).executeTakeFirstOrThrow());
}

async function inTurns(stop: AbortSignal, deleteSome: () => Promise<{ numDeletedRows: bigint }>): Promise<void> {
  while (!stop.aborted && (await deleteSome()).numDeletedRows >= ROWS_A_TURN) await yieldToOthers();
}
