// Reads one metric of one block of nodes for a query.
//
// Samples move on meanwhile: from memory to parts, to roll-ups, to longer windows. They are read in that same order,
// each kind in one statement, so one may be met twice, which is harmless, but none is missed.

import type { Answer } from "./answer.ts";
import type { Metric } from "./catalogue.ts";
import type { StoredChunk } from "./chunk-cache.ts";
import type { Complaints } from "./complaints.ts";
import { JOINED_STEPS_MS, readJoins } from "./format/stored-joins.ts";
import type { Gathering } from "./gathering.ts";
import { NodeJoin } from "./node-join.ts";
import type { QueryPlan } from "./query-plan.ts";
import type { Shelves } from "./shelves.ts";
import { ceilTo, floorTo, HOUR_MS, HOURLY, type Level, type Place, RAW, spanOf } from "./tiers.ts";
import { describeChunk, type Windows } from "./windows.ts";

export interface Shelving {
  readonly windows: Windows;
  readonly shelves: Shelves;
  readonly complaints: Complaints;
}

export interface BlockQuery {
  /** It, and those of the same name from other sensors. */
  readonly metric: Metric;
  readonly namesakes: readonly Metric[];
  readonly block: number;
  /** Whether all the block's nodes are asked for, with all their instances. */
  readonly isWhole: boolean;
}

export class BlockReader {
  /** The steps that stored joins have answered. */
  joinedSteps: Uint8Array | undefined;

  constructor(
    private readonly shelving: Shelving,
    private readonly plan: QueryPlan,
    private readonly asked: BlockQuery,
  ) {}

  get mayUseJoins(): boolean {
    const { level, stepMs = 0, statistic = "mean", across } = this.plan;
    const isStored = across !== undefined && NodeJoin.isStored(statistic, across) && JOINED_STEPS_MS.includes(stepMs);
    return isStored && level === HOURLY && this.asked.isWhole;
  }

  /** How many bytes it would read. */
  async size(): Promise<number> {
    const { bytes } = await this.chunks(this.plan.level)
      .select(({ fn }) => fn.sum<number | null>(fn("length", ["data"])).as("bytes"))
      .executeTakeFirstOrThrow();
    return Number(bytes);
  }

  /** What stored joins can give goes into the answer, and the rest into the gathering. */
  async read(gathering: Gathering, answer: Answer): Promise<void> {
    const { shelves, windows } = this.shelving;
    const { level } = this.plan;
    const { metric } = this.asked;
    const held = shelves.heldHours().filter(({ place }) => this.concerns(place));
    const stored = shelves.unfinishedHours().filter((place) => this.concerns(place));
    const freshHours = [...new Set([...held.map(({ place }) => place), ...stored].map(({ start }) => start))];

    if (level === RAW || freshHours.length > 0) {
      const fresh = () => withData(this.chunks(RAW).where("start", "in", freshHours));
      for (const chunk of await (level === RAW ? this.cached(RAW) : fresh())) windows.addTo(gathering, metric, chunk);
    }
    for (const hour of held) hour.addTo(gathering, metric.name);
    if (level === RAW) return;

    const answered = this.mayUseJoins ? await this.readJoins(answer, freshHours) : [];
    if (answered === "all") return;
    const unanswered = () => withData(this.chunks(level).where("id", "not in", answered));
    for (const chunk of await (answered.length > 0 ? unanswered() : this.cached(level))) {
      windows.addTo(gathering, metric, chunk);
    }
  }

  /** Windows start on the hour, so queries that differ by less select the same ones. */
  private cached(level: Level): Promise<readonly StoredChunk[]> {
    const { since, until } = this.plan;
    const { block, namesakes } = this.asked;
    const hours = [floorTo(since, HOUR_MS), ceilTo(until, HOUR_MS)];
    const key = [level.resolution, block, ...hours, ...namesakes.map(({ id }) => id)].join();
    return this.shelving.windows.cache.of(key, () => withData(this.chunks(level)));
  }

  private concerns({ sensor, block, start }: Place): boolean {
    const { since, until } = this.plan;
    const isOurs = block === this.asked.block && this.asked.namesakes.some((metric) => metric.sensor === sensor);
    return isOurs && start < until && start + HOUR_MS > since;
  }

  private chunks({ young, old }: Level) {
    const { since, until } = this.plan;
    const { block, namesakes } = this.asked;
    const [sensors, ids] = [namesakes.map(({ sensor }) => sensor), namesakes.map(({ id }) => id)];
    return this.shelving.windows.store
      .selectFrom("sample_windows")
      .innerJoin("sample_chunks", "window_id", "id")
      .where("tier", "in", [young.id, old.id])
      .where("sensor", "in", sensors)
      .where("block", "=", block)
      .where("start", ">=", floorTo(since, old.spanMs))
      .where("start", "<", until)
      .where("metric_id", "in", ids)
      .where((eb) => eb("tier", "=", old.id).or("start", ">=", floorTo(since, young.spanMs)));
  }

  /** A join answers the steps that no other chunk has a say in. Gives the windows that need no more reading. */
  private async readJoins(answer: Answer, freshHours: readonly number[]): Promise<number[] | "all"> {
    const { since, until, stepMs = HOUR_MS, statistic = "mean" } = this.plan;
    const { metric } = this.asked;
    const stepsOf = (start: number, spanMs: number): [number, number] => [
      Math.floor((Math.max(start, since) - since) / stepMs),
      Math.ceil((Math.min(start + spanMs, until) - since) / stepMs),
    ];
    const rows = await this.chunks(HOURLY).select(["id", "tier", "start", "joins"]).execute();
    const extents = rows.map(({ start, tier }) => stepsOf(start, spanOf(tier)));
    const allExtents = [...extents, ...freshHours.map((hour) => stepsOf(hour, HOUR_MS))];
    const claims = new Uint32Array(allExtents.reduce((last, [, end]) => Math.max(last, end), 0));
    for (const [from, end] of allExtents)
      for (let step = from; step < end; step++) claims[step] = (claims[step] ?? 0) + 1;

    const joined = new Uint8Array(claims.length);
    const answered: number[] = [];
    for (const [at, row] of rows.entries()) {
      const { joins, start } = row;
      if (!joins || spanOf(row.tier) < stepMs) continue;
      const read = (): Map<string, NodeJoin> => readJoins(joins, start, stepMs);
      const stored = this.shelving.complaints.unlessDamaged(
        read,
        () => `the join in ${describeChunk(metric, HOURLY, row)}`,
      );
      if (!stored) continue;
      const [from = 0, end = 0] = extents[at] ?? [];
      for (let step = from; step < end; step++) joined[step] = Number(claims[step] === 1);
      for (const [instance, join] of stored) answer.joinOf(metric.name + instance).addStored(join, statistic, joined);
      if (!joined.subarray(from, end).includes(0)) answered.push(row.id);
    }
    this.joinedSteps = joined;
    return answered.length === rows.length ? "all" : answered;
  }
}

async function withData(chunks: ReturnType<BlockReader["chunks"]>): Promise<StoredChunk[]> {
  const rows = await chunks.select(["id", "tier", "start", "times", "data"]).execute();
  return rows.sort((a, b) => a.id - b.id);
}
