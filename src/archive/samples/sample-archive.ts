// The archive of samples. A round goes into memory and the journal, from there into chunks, and is then rolled up.

import type { Clock, Timer } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import type { Log } from "../../base/log.ts";
import { Turns } from "../../base/turns.ts";
import type { EventWriter } from "../../store/event-writer.ts";
import type { Store } from "../../store/store.ts";
import type { Round } from "../round.ts";
import { Catalogue } from "./catalogue.ts";
import { Complaints, MOST_AHEAD_MS, MOST_BEHIND_MS, type Refusal } from "./complaints.ts";
import { GroupCommit } from "./group-commit.ts";
import { Journal } from "./journal.ts";
import { planQuery } from "./query-plan.ts";
import { Retention } from "./retention.ts";
import { nodesNamed, runQuery } from "./run-query.ts";
import type { SampleAnswer, SampleQuery, SampleReader } from "./sample-query.ts";
import { type ArchiveSettings, archiveSettings } from "./settings.ts";
import { Shelves } from "./shelves.ts";
import type { Tables } from "./tables.ts";
import { floorTo, HOUR_MS } from "./tiers.ts";
import { Windows } from "./windows.ts";
import { WriteGuard } from "./write-guard.ts";

export interface SampleArchiveOptions {
  readonly store: Store;
  readonly events: EventWriter;
  readonly clock: Clock;
  readonly log: Log;
  /** Undefined for the defaults. */
  readonly settings?: () => ArchiveSettings | undefined;
  /** How many numbers memory may hold while the store cannot be written. */
  readonly mostHeld?: number;
}

const MOST_HELD = 32_000_000;
/** Memory is stored at about this many rounds of each series, which compress well, but within these parts of MOST_HELD. */
const ROUNDS_A_PART = 56;
const SMALLEST_PART = 1 / 32;
const LARGEST_PART = 1 / 3;
/** An hour is rolled up this long after its end, when its last rounds have arrived. */
const GRACE_MS = 60_000;

export class SampleArchive implements SampleReader {
  private readonly settings: () => ArchiveSettings;
  private readonly mostHeld: number;
  private readonly journal: Journal;
  private readonly shelves: Shelves;
  private readonly retention: Retention;
  private readonly commits: GroupCommit;
  private readonly guard: WriteGuard;
  private readonly upkeep = new Turns();
  private flushing: Promise<void> | undefined;
  private hourly: Timer | undefined;
  private isClosed = false;

  private constructor(
    private readonly options: SampleArchiveOptions,
    private readonly catalogue: Catalogue,
    private readonly windows: Windows,
    private readonly complaints: Complaints,
  ) {
    const { clock } = options;
    let defaults: ArchiveSettings | undefined;
    this.settings = () => {
      defaults ??= archiveSettings();
      return options.settings?.() ?? defaults;
    };
    this.mostHeld = options.mostHeld ?? MOST_HELD;
    this.journal = new Journal(windows.store);
    this.shelves = new Shelves(windows, catalogue, this.journal, () => this.guard.checkRoom());
    this.retention = new Retention(windows, clock, this.settings);
    this.commits = new GroupCommit(clock, () => this.commitJournal());
    const onStop = (): void => this.commits.releaseAll();
    this.guard = new WriteGuard({ ...options, settings: this.settings, retry: () => this.retry(), onStop });
  }

  static async open(options: SampleArchiveOptions): Promise<SampleArchive> {
    const store = options.store.withTables<Tables>();
    const complaints = new Complaints(options.events, options.clock);
    const [catalogue, windows] = [await Catalogue.load(store), await Windows.open(store, complaints)];
    const archive = new SampleArchive(options, catalogue, windows, complaints);
    await archive.retention.doubtAfterPause();
    await archive.recover();
    return archive;
  }

  /** Samples since the start, by the reason. */
  get refused(): Readonly<Record<Refusal, number>> {
    return this.complaints.refused;
  }

  /** Never throws. Queries see the round at once. */
  add(round: Round): void {
    const { enabled, exclude } = this.settings();
    if (!enabled || this.isClosed) return;
    if (this.shelves.weight >= this.mostHeld) this.guard.stop("the store has fallen too far behind");
    if (this.guard.isStopped) {
      this.guard.drop(round.names.length);
      return;
    }
    const outcome = this.faultOfTime(round) ?? this.shelves.open.add(round, exclude);
    if (typeof outcome === "string") {
      this.complaints.refuse(round, outcome);
    } else if (outcome) {
      this.journal.add(outcome);
      this.commits.plan();
      if (this.journal.isBackedUp) this.commits.hurry();
    }
    if (this.isFull()) this.flushSoon();
    this.planUpkeep();
  }

  /** Resolves once every round added so far would survive a crash, or has been given up with an alert. */
  async durable(): Promise<void> {
    if (this.guard.isStopped) return;
    await this.commits.wait();
    // Whoever adds faster than chunks are made is held back here.
    if (this.shelves.weight >= this.mostHeld / 2 || this.isFull()) await this.flushing;
  }

  async query(query: SampleQuery): Promise<SampleAnswer> {
    const { catalogue, windows, shelves, complaints } = this;
    const plan = planQuery(query, (level) => this.retention.horizon(level));
    const series = await runQuery(plan, catalogue, { windows, shelves, complaints });
    return { resolution: plan.level.resolution, stepMs: plan.stepMs, series };
  }

  async metricNames(nodes?: ReadonlySet<string>): Promise<string[]> {
    const asked = nodesNamed(this.catalogue, nodes);
    const given = this.catalogue.metrics.filter((metric) => asked.some((node) => metric.isOn(node)));
    return [...new Set(given.map(({ name }) => name))].sort();
  }

  /** Does now what is done each hour: stores what is in memory, rolls up the past hours, merges and expires. */
  compact(): Promise<void> {
    return this.upkeep.take(async () => {
      const thisHour = floorTo(this.options.clock.now(), HOUR_MS);
      await this.shelves.flush(thisHour, true);
      await this.shelves.age(thisHour);
      await this.retention.expire();
    });
  }

  async close(): Promise<void> {
    if (this.isClosed) return;
    this.isClosed = true;
    this.guard.close();
    this.hourly?.cancel();
    try {
      await this.journal.commit();
      if (this.hourly || this.shelves.hasWork) await this.compact();
    } catch (error) {
      this.options.log.warn(`the archive could not finish its writing: ${messageOf(error)}`);
    }
    await this.upkeep.take(async () => this.commits.releaseAll());
  }

  private async recover(): Promise<void> {
    const { shelves } = this;
    await shelves.load();
    const nothing: readonly string[] = [];
    if (await this.journal.replay((round) => shelves.open.add(round, nothing), this.complaints)) {
      shelves.turnOver();
      this.flushSoon();
    }
    if (shelves.hasWork) this.planUpkeep();
  }

  private faultOfTime({ time }: Round): Refusal | undefined {
    const ahead = time - this.options.clock.now();
    if (ahead > MOST_AHEAD_MS) return "ahead";
    return ahead >= -MOST_BEHIND_MS && time >= 0 ? undefined : "behind";
  }

  private isFull(): boolean {
    const { weight, seriesCount } = this.shelves.open;
    const wanted = Math.max(ROUNDS_A_PART * seriesCount, SMALLEST_PART * this.mostHeld);
    return weight >= Math.min(wanted, LARGEST_PART * this.mostHeld);
  }

  private flushSoon(): void {
    if (this.flushing || this.guard.isFailing) return;
    this.flushing = this.upkeep
      .take(() => this.shelves.flush(floorTo(this.options.clock.now(), HOUR_MS), false))
      .catch((error: unknown) => this.guard.failed(error))
      .finally(() => {
        this.flushing = undefined;
      });
  }

  /** No timer runs while nothing arrives. */
  private planUpkeep(): void {
    if (this.hourly || this.isClosed) return;
    const { clock } = this.options;
    const due = floorTo(clock.now() - GRACE_MS, HOUR_MS) + HOUR_MS + GRACE_MS;
    this.hourly = clock.after(due - clock.now(), async () => {
      this.hourly = undefined;
      if (!this.guard.isFailing) await this.compact().catch((error: unknown) => this.guard.failed(error));
      if (this.shelves.hasWork) this.planUpkeep();
    });
  }

  private async commitJournal(): Promise<boolean> {
    try {
      await this.journal.commit();
    } catch (error) {
      this.guard.failed(error);
      return this.guard.isStopped || this.isClosed;
    }
    await this.guard.checkRoom().catch((error: unknown) => this.guard.failed(error));
    return true;
  }

  private async retry(): Promise<void> {
    // It may be the only way to make room.
    await this.upkeep.take(() => this.retention.expire());
    await this.guard.checkRoom();
    await this.journal.commit();
    await this.compact();
  }
}
