// Every run of every job, with its nodes and phases. Adding what is already there changes nothing.

import { setImmediate as yieldToOthers } from "node:timers/promises";
import {
  type Expression,
  expressionBuilder,
  type Insertable,
  type Kysely,
  type Selectable,
  type SqlBool,
} from "kysely";
import { compressHostlist, expandHostlist } from "../base/hostlist.ts";
import { oneLine } from "../base/text.ts";
import { type BatchJob, type EndedJob, JOB_OUTCOMES } from "../contracts/batch.ts";
import type { Envelope } from "../contracts/envelope.ts";
import type { JobPhase } from "../contracts/job-phase.ts";
import type { EndedRun, JobQuery, JobRun, KnownOnNodes } from "../contracts/jobs.ts";
import { inBatches } from "../store/batches.ts";
import type { Store } from "../store/store.ts";
import type { JobTables } from "./job-tables.ts";

type Row = Selectable<JobTables["job_runs"]>;
type Ending = Pick<Row, "ended_at" | "outcome" | "exit_code">;

const DEFAULT_LIMIT = 200;
const MAX_NODES_A_QUERY = 20_000;
// Between the clocks of a node and of the batch system, which also counts in whole seconds.
export const CLOCK_SLACK_MS = 5000;
const LAST_DATE_MS = Date.UTC(9999, 0);

export class JobHistory {
  private readonly tables: Kysely<JobTables>;

  constructor(store: Store) {
    this.tables = store.withTables<JobTables>();
  }

  /** The runs whose outcome is known, in the order of their ends. */
  async endedSince(time: number): Promise<EndedJob[]> {
    const runs = this.tables.selectFrom("job_runs").selectAll();
    const rows = await runs.where("ended_at", ">=", time).orderBy("ended_at").orderBy("id").execute();
    return rows.flatMap((row) => {
      const outcome = JOB_OUTCOMES.find((known) => known === row.outcome);
      return outcome ? [{ ...jobOf(row), outcome, exitCode: row.exit_code, endedAt: row.ended_at ?? time }] : [];
    });
  }

  async running(): Promise<KnownOnNodes<BatchJob>[]> {
    const rows = await this.tables.selectFrom("job_runs").selectAll().where("ended_at", "is", null).execute();
    return rows.map((row) => ({ ...jobOf(row), idOnNodes: row.id_on_nodes }));
  }

  /** The latest to start come first. */
  async find({ id, node, user, since, limit = DEFAULT_LIMIT }: JobQuery): Promise<JobRun[]> {
    let select = this.tables.selectFrom("job_runs").selectAll();
    if (id !== undefined) select = select.where(await this.isOfJob(id));
    if (user !== undefined) select = select.where("user_name", "=", user);
    if (node !== undefined) {
      const nodes = expandHostlist(node, MAX_NODES_A_QUERY);
      select = select.where(
        "id",
        "in",
        this.tables.selectFrom("job_nodes").select("run_id").where("node", "in", nodes),
      );
    }
    if (since !== undefined) {
      select = select.where((eb) => eb("ended_at", "is", null).or("ended_at", ">=", Date.parse(since)));
    }
    const rows = await select.orderBy("started_at", "desc").orderBy("id", "desc").limit(limit).execute();
    const runs: JobRun[] = [];
    for (const some of inBatches(rows)) {
      const ids = some.map((row) => row.id_on_nodes);
      const marks = this.tables.selectFrom("job_phases").selectAll().where("id_on_nodes", "in", ids);
      const phases = await marks.orderBy("time").execute();
      runs.push(...some.map((row) => runOf(row, phases)));
    }
    return runs;
  }

  async addStarted(jobs: readonly KnownOnNodes<BatchJob>[]): Promise<void> {
    await this.write(jobs, () => ({ ended_at: null, outcome: "running", exit_code: null }));
  }

  /** Gives those whose end is news. */
  addEnded(runs: readonly EndedRun[]): Promise<EndedRun[]> {
    return this.write(runs, (run) => ({ ended_at: run.endedAt, outcome: run.outcome, exit_code: run.exitCode }));
  }

  /** For runs that have left the queue without a record. One that comes later replaces this. */
  async addVanished(jobs: readonly KnownOnNodes<BatchJob>[], time: number): Promise<void> {
    await this.write(jobs, () => ({ ended_at: time, outcome: "unknown", exit_code: null }));
  }

  async addPhase({ sender, incarnation, sequence, time, payload }: Envelope<JobPhase>): Promise<void> {
    const origin = `${sender} ${incarnation} ${sequence}`;
    await this.tables
      .insertInto("job_phases")
      .values({ origin, id_on_nodes: payload.job, node: sender, time, name: payload.phase })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }

  async readUntil(): Promise<number | undefined> {
    return (await this.tables.selectFrom("job_watch").select("read_until").executeTakeFirst())?.read_until;
  }

  async setReadUntil(time: number): Promise<void> {
    await this.tables
      .insertInto("job_watch")
      .values({ id: 1, read_until: time })
      .onConflict((conflict) => conflict.column("id").doUpdateSet({ read_until: time }))
      .execute();
  }

  /** The whole id if there is such a job, which an index finds. Else `7` also means `7_3`, `7+0`, `7[3]` and `7.server`. */
  private async isOfJob(id: string): Promise<Expression<SqlBool>> {
    const eb = expressionBuilder<JobTables, "job_runs">();
    const isWhole = eb("job_id", "=", id);
    if (await this.tables.selectFrom("job_runs").select("id").where(isWhole).limit(1).executeTakeFirst())
      return isWhole;
    const stem = id.replace(/\[\].*/, "");
    const starts = [..."_+[."].map((separator) => stem + separator);
    const start = eb.fn<string>("substr", ["job_id", eb.lit(1), eb.lit(stem.length + 1)]);
    return eb("id_on_nodes", "=", id).or(start, "in", starts);
  }

  /** A known outcome is final. Each transaction begins with a write, so that SQLite waits for another writer. */
  private async write<Job extends KnownOnNodes<BatchJob>>(
    jobs: readonly Job[],
    endingOf: (job: Job) => Ending,
  ): Promise<Job[]> {
    const keyOf = (id: string, startedAt: number | null): string => `${id} ${startedAt}`;
    const ran = jobs.filter(({ startedAt, nodes }) => startedAt !== null && nodes.length > 0);
    const written: Job[] = [];
    for (const some of inBatches(ran)) {
      const byKey = new Map(some.map((job) => [keyOf(job.id, job.startedAt), job]));
      await this.tables.transaction().execute(async (tables) => {
        const changed = await tables
          .insertInto("job_runs")
          .values([...byKey.values()].map((job) => ({ ...rowOf(job), ...endingOf(job) })))
          .onConflict((conflict) =>
            conflict
              .columns(["job_id", "started_at"])
              .doUpdateSet(({ ref }) => ({
                state: ref("excluded.state"),
                hostlist: ref("excluded.hostlist"),
                ended_at: ref("excluded.ended_at"),
                outcome: ref("excluded.outcome"),
                exit_code: ref("excluded.exit_code"),
              }))
              .where("job_runs.outcome", "in", ["running", "unknown"]),
          )
          .returning(["id", "job_id", "started_at"])
          .execute();
        const places = changed.flatMap(({ id, job_id, started_at }) => {
          const job = byKey.get(keyOf(job_id, started_at));
          if (job) written.push(job);
          return job?.nodes.map((node) => ({ run_id: id, node })) ?? [];
        });
        for (const rows of inBatches(places)) {
          const insert = tables.insertInto("job_nodes").values(rows);
          await insert.onConflict((conflict) => conflict.doNothing()).execute();
        }
      });
      await yieldToOthers();
    }
    return written;
  }
}

function rowOf(job: KnownOnNodes<BatchJob>): Omit<Insertable<JobTables["job_runs"]>, keyof Ending> {
  return {
    job_id: job.id,
    id_on_nodes: job.idOnNodes ?? job.id,
    name: oneLine(job.name),
    user_name: oneLine(job.user),
    partition_name: oneLine(job.partition),
    state: job.state,
    hostlist: compressHostlist(job.nodes),
    cpus: job.cpus,
    started_at: job.startedAt ?? 0,
  };
}

function jobOf(row: Row): BatchJob {
  const { job_id: id, name, user_name: user, partition_name: partition, state, cpus } = row;
  return { id, name, user, partition, state, nodes: expandHostlist(row.hostlist), cpus, startedAt: row.started_at };
}

/** A phase counts only if it comes from one of the run's own nodes, while it ran. */
function runOf(row: Row, phases: readonly JobTables["job_phases"][]): JobRun {
  const { state: _, ...job } = jobOf(row);
  const iso = (time: number): string => new Date(time).toISOString();
  const from = row.started_at - CLOCK_SLACK_MS;
  const until = (row.ended_at ?? LAST_DATE_MS) + CLOCK_SLACK_MS;
  return {
    ...job,
    idOnNodes: row.id_on_nodes,
    startedAt: iso(row.started_at),
    endedAt: row.ended_at === null ? null : iso(row.ended_at),
    outcome: row.outcome,
    exitCode: row.exit_code,
    phases: phases
      .filter(({ id_on_nodes, time }) => id_on_nodes === row.id_on_nodes && time >= from && time <= until)
      .filter(({ node }) => job.nodes.includes(node))
      .map(({ name, node, time }) => ({ name, node, time: iso(time) })),
  };
}
