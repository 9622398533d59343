// Jobs to and from their tables.

import { type Insertable, type SelectQueryBuilder, sql } from "kysely";
import { NotFoundError } from "../../base/errors.ts";
import { inBatches, inPacedBatches } from "../../store/batches.ts";
import type { Store } from "../../store/store.ts";
import type { Plan } from "../workflow/plan.ts";
import { type Attempt, isActive, type Job, type JobOrder } from "./job.ts";
import { brokerTables, type Tables } from "./tables.ts";

export type TimelineRow = Insertable<Tables["broker_timeline"]>;
type JobQuery = SelectQueryBuilder<Tables, "broker_jobs", { body: string }>;

const CHANGING_OF_JOB = ["name", "cpus", "state", "exit_code", "reason", "ended_at", "active", "cleared", "body"];
const CHANGING_OF_ATTEMPT = ["batch_id", "hostlist", "outcome", "reason", "ended_at", "body"];

function jobRow(job: Job, position: number): Tables["broker_jobs"] {
  return {
    id: job.id,
    position,
    submission_id: job.submission,
    owner_key: job.owner.key,
    owner_name: job.owner.name,
    name: job.name,
    cpus: job.cpus,
    state: job.state,
    exit_code: job.exitCode,
    reason: job.reason,
    submitted_at: job.submittedAt,
    ended_at: job.endedAt,
    active: Number(isActive(job)),
    cleared: Number(job.cleared),
    body: JSON.stringify({ ...job, attempts: undefined }),
  };
}

function attemptRow(job: Job, attempt: Attempt): Tables["broker_attempts"] {
  const verdict = attempt.endedAt === null ? null : attempt.verdict;
  return {
    job_id: job.id,
    number: attempt.number,
    site: attempt.site,
    queue: attempt.queue,
    batch_id: attempt.batchId,
    hostlist: attempt.hosts,
    outcome: verdict?.outcome ?? "open",
    reason: verdict?.reason ?? null,
    started_at: attempt.startedAt,
    ended_at: attempt.endedAt,
    body: JSON.stringify(attempt),
  };
}

function fromNewRow(columns: readonly string[]): Record<string, unknown> {
  return Object.fromEntries(columns.map((column) => [column, sql.ref(`excluded.${column}`)]));
}

export async function insertJobs(store: Store, entries: readonly { job: Job; order: JobOrder }[]): Promise<void> {
  const tables = brokerTables(store);
  const { last } = await tables
    .selectFrom("broker_jobs")
    .select(({ fn }) => fn.max<number | null>("position").as("last"))
    .executeTakeFirstOrThrow();
  let position = last ?? 0;
  for await (const batch of inPacedBatches(entries)) {
    const jobs = batch.map(({ job }) => jobRow(job, ++position));
    const orders = batch.map(({ job, order }) => ({ job_id: job.id, body: JSON.stringify(order) }));
    await tables.insertInto("broker_jobs").values(jobs).execute();
    await tables.insertInto("broker_orders").values(orders).execute();
  }
}

export async function updateJobs(store: Store, changes: readonly { before: Job; after: Job }[]): Promise<void> {
  const tables = brokerTables(store);
  // Each of these jobs has a row. An insert is the one statement that updates many on both databases.
  for await (const batch of inPacedBatches(changes)) {
    await tables
      .insertInto("broker_jobs")
      .values(batch.map(({ after }) => jobRow(after, 0)))
      .onConflict((conflict) => conflict.column("id").doUpdateSet(fromNewRow(CHANGING_OF_JOB)))
      .execute();
  }
  const shortened = changes.filter(({ before, after }) => after.attempts.length < before.attempts.length);
  for (const number of new Set(shortened.map(({ before }) => before.attempts.length))) {
    const ids = shortened.filter(({ before }) => before.attempts.length === number).map(({ before }) => before.id);
    for (const batch of inBatches(ids)) {
      await tables.deleteFrom("broker_attempts").where("job_id", "in", batch).where("number", "=", number).execute();
    }
  }
  const attempts = changes.flatMap(({ before, after }) =>
    after.attempts.filter((attempt) => !before.attempts.includes(attempt)).map((attempt) => attemptRow(after, attempt)),
  );
  for await (const batch of inPacedBatches(attempts)) {
    await tables
      .insertInto("broker_attempts")
      .values(batch)
      .onConflict((conflict) => conflict.columns(["job_id", "number"]).doUpdateSet(fromNewRow(CHANGING_OF_ATTEMPT)))
      .execute();
  }
}

export async function replaceOrders(store: Store, orders: ReadonlyMap<string, JobOrder>): Promise<void> {
  for (const batch of inBatches([...orders])) {
    await brokerTables(store)
      .insertInto("broker_orders")
      .values(batch.map(([job_id, order]) => ({ job_id, body: JSON.stringify(order) })))
      .onConflict((conflict) => conflict.column("job_id").doUpdateSet(fromNewRow(["body"])))
      .execute();
  }
}

export async function replacePlan(store: Store, id: string, plan: Plan): Promise<void> {
  const update = brokerTables(store).updateTable("broker_submissions");
  await update
    .set({ plan: JSON.stringify(plan) })
    .where("id", "=", id)
    .execute();
}

/** The broker keeps these files while a job of the submission needs work. */
export async function insertInputs(store: Store, submission_id: string, sums: readonly string[]): Promise<void> {
  for (const batch of inBatches(sums)) {
    await brokerTables(store)
      .insertInto("broker_inputs")
      .values(batch.map((sha256) => ({ submission_id, sha256 })))
      .onConflict((conflict) => conflict.columns(["submission_id", "sha256"]).doNothing())
      .execute();
  }
}

/** Those of the sums that are not among the submission's inputs yet. */
export async function selectUnlisted(store: Store, id: string, sums: readonly string[]): Promise<string[]> {
  const unlisted = new Set(sums);
  const listed = brokerTables(store).selectFrom("broker_inputs").select("sha256").where("submission_id", "=", id);
  for (const batch of inBatches([...unlisted])) {
    for (const { sha256 } of await listed.where("sha256", "in", batch).execute()) unlisted.delete(sha256);
  }
  return [...unlisted];
}

export async function insertTimeline(store: Store, rows: readonly TimelineRow[]): Promise<void> {
  for await (const batch of inPacedBatches(rows))
    await brokerTables(store).insertInto("broker_timeline").values(batch).execute();
}

/** In one transaction, so that each job comes with the attempts that it had then. */
export function selectJobs(store: Store, narrow: (query: JobQuery) => JobQuery): Promise<Job[]> {
  return store.transaction().execute(async (transaction) => {
    const tables = brokerTables(transaction);
    const rows = await narrow(tables.selectFrom("broker_jobs").select("body")).execute();
    const jobs = new Map<string, Job & { attempts: Attempt[] }>();
    for (const { body } of rows) {
      const job: Omit<Job, "attempts"> = JSON.parse(body);
      jobs.set(job.id, { ...job, attempts: [] });
    }
    for await (const ids of inPacedBatches([...jobs.keys()])) {
      const attempts = await tables
        .selectFrom("broker_attempts")
        .select(["job_id", "body"])
        .where("job_id", "in", ids)
        .orderBy("number")
        .execute();
      for (const { job_id, body } of attempts) jobs.get(job_id)?.attempts.push(JSON.parse(body));
    }
    return [...jobs.values()];
  });
}

export async function selectOrder(store: Store, id: string): Promise<JobOrder> {
  const row = await brokerTables(store)
    .selectFrom("broker_orders")
    .select("body")
    .where("job_id", "=", id)
    .executeTakeFirst();
  if (row === undefined) throw new NotFoundError(`there is no job ${id}`);
  return JSON.parse(row.body);
}

export async function selectPlan(store: Store, id: string): Promise<Plan | null> {
  const query = brokerTables(store).selectFrom("broker_submissions").select("plan").where("id", "=", id);
  return JSON.parse((await query.executeTakeFirst())?.plan ?? "null");
}

export function selectSubmitted(store: Store, id: string): Promise<Job[]> {
  return selectJobs(store, (query) => query.where("submission_id", "=", id).orderBy("position"));
}

export function selectTimeline(store: Store, id: string): Promise<TimelineRow[]> {
  return brokerTables(store).selectFrom("broker_timeline").selectAll().where("job_id", "=", id).orderBy("id").execute();
}

/**
 * The sums of the files that this owner's jobs may still be sent with. Without an owner, who would be short of room,
 * also those that the failed jobs of a group need if they are resubmitted.
 */
export async function selectNeededInputs(store: Store, ownerKey?: string): Promise<Set<string>> {
  const tables = brokerTables(store);
  const jobs = tables.selectFrom("broker_jobs").select("submission_id");
  const failed = jobs
    .where("cleared", "=", 0)
    .whereRef("id", "!=", "submission_id")
    .where((row) => row.or([row("state", "=", "aborted"), row("exit_code", "!=", 0)]));
  const active = jobs.where("active", "=", 1);
  const open = ownerKey === undefined ? active.union(failed) : active.where("owner_key", "=", ownerKey);
  const rows = await tables.selectFrom("broker_inputs").select("sha256").where("submission_id", "in", open).execute();
  return new Set(rows.map(({ sha256 }) => sha256));
}

export async function deleteJobs(store: Store, ids: readonly string[]): Promise<void> {
  const tables = brokerTables(store);
  for (const table of ["broker_timeline", "broker_attempts", "broker_orders"] as const) {
    await tables.deleteFrom(table).where("job_id", "in", ids).execute();
  }
  const deleted = await tables.deleteFrom("broker_jobs").where("id", "in", ids).returning("submission_id").execute();
  const touched = [...new Set(deleted.map(({ submission_id }) => submission_id))];
  const remaining = tables.selectFrom("broker_jobs").select("submission_id").where("submission_id", "in", touched);
  await tables.deleteFrom("broker_submissions").where("id", "in", touched).where("id", "not in", remaining).execute();
  await tables
    .deleteFrom("broker_inputs")
    .where("submission_id", "in", touched)
    .where("submission_id", "not in", remaining)
    .execute();
}
