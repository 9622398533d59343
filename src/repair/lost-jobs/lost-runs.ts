// The runs of jobs that have lost a node, as they are stored. One is committed before anything is sent for it.

import type { BatchJob } from "../../contracts/batch.ts";
import type { NewEvent } from "../../contracts/events.ts";
import type { KnownOnNodes } from "../../contracts/jobs.ts";
import type { EventWriter } from "../../store/event-writer.ts";
import type { Migrations, Store } from "../../store/store.ts";
import { LONGEST_WINDOW_MS } from "../settings.ts";

export type ListedJob = KnownOnNodes<BatchJob>;

export interface LostRun {
  /** As it was listed while it ran. */
  readonly job: ListedJob;
  /** The node that died. */
  readonly node: string;
  /** The command that is on its way. */
  readonly sending?: "requeue" | "cancel";
  /** Its nodes that have not been cleared yet. The dead one is cleared when it is back. */
  readonly uncleared: readonly string[];
  /** Milliseconds since 1970. */
  readonly lostAt: number;
}

type Tables = { lost_runs: { key: string; lost_at: number; run: string } };

export const lostRunMigrations: Migrations = {
  "lost-jobs-001-runs": {
    up: (store) =>
      store.schema
        .createTable("lost_runs")
        .addColumn("key", "text", (column) => column.primaryKey())
        .addColumn("lost_at", "bigint", (column) => column.notNull())
        .addColumn("run", "text", (column) => column.notNull())
        .execute(),
  },
};

/** A requeued job keeps its id, so only its start tells one run from the next. */
export function runKey({ id, startedAt }: BatchJob): string {
  return `${id} ${startedAt}`;
}

export function isRunning({ state }: BatchJob): boolean {
  return state === "running" || state === "suspended" || state === "stopped";
}

export function describeJob({ id, user }: BatchJob): string {
  return `job ${id} of ${user}`;
}

export class LostRuns {
  private constructor(
    private readonly runs: Map<string, LostRun>,
    private readonly events: EventWriter,
  ) {}

  static async load(store: Store, events: EventWriter, now: number): Promise<LostRuns> {
    const tables = store.withTables<Tables>();
    await tables
      .deleteFrom("lost_runs")
      .where("lost_at", "<", now - LONGEST_WINDOW_MS)
      .execute();
    const rows = await tables.selectFrom("lost_runs").selectAll().execute();
    return new LostRuns(new Map(rows.map(({ key, run }) => [key, JSON.parse(run)])), events);
  }

  has(job: BatchJob): boolean {
    return this.runs.has(runKey(job));
  }

  /** How many runs of this job have lost a node lately, whoever ended them. */
  losses({ id, user }: BatchJob, now: number): number {
    const recent = [...this.runs.values()].filter(({ lostAt }) => now - lostAt < LONGEST_WINDOW_MS);
    return recent.filter(({ job }) => job.id === id && job.user === user).length;
  }

  unanswered(): LostRun[] {
    return [...this.runs.values()].filter(({ sending }) => sending !== undefined);
  }

  uncleared(): LostRun[] {
    return [...this.runs.values()].filter(({ uncleared, sending }) => uncleared.length > 0 && sending === undefined);
  }

  async save(run: LostRun, events: readonly NewEvent[]): Promise<void> {
    const key = runKey(run.job);
    const columns = { lost_at: run.lostAt, run: JSON.stringify(run) };
    await this.events.commit(events, async (transaction) => {
      await transaction
        .withTables<Tables>()
        .insertInto("lost_runs")
        .values({ key, ...columns })
        .onConflict((conflict) => conflict.column("key").doUpdateSet(columns))
        .execute();
    });
    this.runs.set(key, run);
  }
}
