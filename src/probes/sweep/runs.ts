// The head's sweeps, one at a time: asked for or on schedule, stored, and told as events.

import type { Kysely } from "kysely";
import type { Clock, Timer } from "../../base/clock.ts";
import { InputError, messageOf, NotFoundError } from "../../base/errors.ts";
import type { Log } from "../../base/log.ts";
import { oneLine } from "../../base/text.ts";
import type { NewEvent } from "../../contracts/events.ts";
import type { SweepRequest, SweepResult, SweepRun } from "../../contracts/probe-sweep.ts";
import type { EventWriter } from "../../store/event-writer.ts";
import type { Store } from "../../store/store.ts";
import type { SweepOrder } from "./sweep.ts";
import type { SweepTables } from "./tables.ts";

export type RunControls = Pick<SweepOrder, "turn" | "signal" | "onProgress">;

interface Options {
  readonly store: Store;
  readonly events: EventWriter;
  readonly clock: Clock;
  readonly log: Log;
  everyMs(): number | undefined;
  /** Throws at once for a request that cannot be met. Gives the work. */
  prepare(request: SweepRequest): (controls: RunControls) => Promise<SweepResult>;
}

interface UnderWay {
  readonly stop: AbortController;
  id?: number;
  progress: string;
  ended?: Promise<void>;
}

const RUNS_KEPT = 20;
const LOOK_EVERY_MS = 60_000;

export class SweepRuns {
  private readonly tables: Kysely<SweepTables>;
  private underWay: UnderWay | undefined;
  private lastScheduledAt: number | undefined;
  private timer: Timer | undefined;

  constructor(private readonly options: Options) {
    this.tables = options.store.withTables<SweepTables>();
  }

  async open(): Promise<void> {
    const { clock } = this.options;
    const ending = { state: "aborted", message: "the head stopped before it ended", ended_at: clock.now() } as const;
    await this.tables.updateTable("probe_sweeps").set(ending).where("state", "=", "running").execute();
    const last = await this.newestFirst().where("actor", "is", null).where("state", "=", "done").executeTakeFirst();
    this.lastScheduledAt = last?.started_at;
    this.lookLater();
  }

  /** Answers once it has begun. `actor` is undefined for the schedule. */
  async start(request: SweepRequest, actor: string | undefined): Promise<SweepRun> {
    const { clock, events, prepare } = this.options;
    if (this.underWay) {
      throw new InputError(`a sweep is under way (${this.underWay.progress}); \`drover probe sweep --cancel\` ends it`);
    }
    const work = prepare(request);
    const underWay: UnderWay = { stop: new AbortController(), progress: "beginning" };
    this.underWay = underWay;
    const row = { state: "running", actor: actor ?? null, message: "running", started_at: clock.now() } as const;
    const inserted = this.tables.insertInto("probe_sweeps").values(row).returning("id").executeTakeFirstOrThrow();
    const { id } = await inserted.catch((error: unknown) => {
      this.underWay = undefined;
      throw error;
    });
    if (actor !== undefined) {
      events.record({ type: "operator.sweep", actor, severity: "info", message: `${actor} asked for an MPI sweep` });
    }
    underWay.id = id;
    underWay.ended = this.carryOut(id, underWay, work);
    return this.find(id);
  }

  /** Gives the sweep once it has tidied up. */
  async cancel(actor: string): Promise<SweepRun> {
    const { id, stop, ended } = this.underWay ?? {};
    if (id === undefined) throw new NotFoundError("no sweep is under way");
    stop?.abort(new Error(`cancelled by ${actor}`));
    await ended;
    return this.find(id);
  }

  async find(id: number): Promise<SweepRun> {
    const row = await this.newestFirst().where("id", "=", id).executeTakeFirst();
    if (!row) throw new NotFoundError(`there is no sweep ${id}; the newest ${RUNS_KEPT} are kept`);
    const progress = row.state === "running" ? this.underWay?.progress : undefined;
    return {
      id,
      state: row.state,
      actor: row.actor,
      message: progress ?? row.message,
      startedAt: new Date(row.started_at).toISOString(),
      endedAt: row.ended_at === null ? null : new Date(row.ended_at).toISOString(),
      result: row.result === null ? null : JSON.parse(row.result),
    };
  }

  async lastDone(): Promise<SweepRun | null> {
    const row = await this.newestFirst().where("state", "=", "done").executeTakeFirst();
    return row ? this.find(row.id) : null;
  }

  async close(): Promise<void> {
    this.timer?.cancel();
    this.underWay?.stop.abort(new Error("the head stopped before it ended"));
    await this.underWay?.ended;
  }

  private newestFirst() {
    return this.tables.selectFrom("probe_sweeps").selectAll().orderBy("id", "desc").limit(1);
  }

  private async carryOut(id: number, underWay: UnderWay, work: ReturnType<Options["prepare"]>): Promise<void> {
    const { clock, events, log } = this.options;
    const { signal } = underWay.stop;
    const onProgress = (message: string): void => {
      underWay.progress = message;
    };
    const ending = await work({ turn: id, signal, onProgress }).then(
      (result) => ({ state: "done" as const, message: `${result.status}: ${result.summary}`, result }),
      (error: unknown) => ({ state: "aborted" as const, message: oneLine(messageOf(error)), result: undefined }),
    );
    const { state, message, result } = ending;
    // A named node has an event of its own. Nothing else tells of a bad link, or of a fault that all nodes share.
    const isUntold = result?.findings.some(({ code }) => code === "link" || code === "unclear") ?? !signal.aborted;
    const event: NewEvent = {
      type: `sweep.${state}`,
      severity: isUntold ? "warning" : "info",
      message: `MPI sweep: ${message}`,
    };
    const columns = { state, message, ended_at: clock.now(), result: result ? JSON.stringify(result) : null };
    await events
      .commit([event], async (transaction) => {
        const tables = transaction.withTables<SweepTables>();
        await tables.updateTable("probe_sweeps").set(columns).where("id", "=", id).execute();
        await tables
          .deleteFrom("probe_sweeps")
          .where("id", "<=", id - RUNS_KEPT)
          .execute();
      })
      .catch((error: unknown) => log.error(`the sweep could not be stored: ${messageOf(error)}`));
    this.underWay = undefined;
  }

  private lookLater(): void {
    const { clock, everyMs } = this.options;
    this.timer = clock.after(Math.min(everyMs() ?? Infinity, LOOK_EVERY_MS), () => {
      this.lookLater();
      this.startIfDue();
    });
  }

  private startIfDue(): void {
    const { clock, everyMs, log } = this.options;
    const [every, now] = [everyMs(), clock.now()];
    if (every === undefined || this.underWay || Math.abs(now - (this.lastScheduledAt ?? -Infinity)) < every) return;
    this.lastScheduledAt = now;
    this.start({}, undefined).catch((error: unknown) => log.warn(`no MPI sweep is made: ${messageOf(error)}`));
  }
}
