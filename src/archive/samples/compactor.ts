// Makes chunks: parts of an hour from memory, an hour and its roll-ups from the parts, long windows from short ones.

import type { Catalogue } from "./catalogue.ts";
import { Cells } from "./cells.ts";
import { writeCells } from "./format/cell-series.ts";
import { ChunkWriter } from "./format/chunk.ts";
import { writeDoubles } from "./format/doubles.ts";
import { JoinsWriter } from "./format/stored-joins.ts";
import { TimelinesWriter } from "./format/timelines.ts";
import { cellsAt, type GatheredSeries, Gathering } from "./gathering.ts";
import type { HeldHour } from "./open-window.ts";
import { Points } from "./points.ts";
import { Slices } from "./slices.ts";
import { FIVE_MINUTES, floorTo, HOUR_MS, HOURLY, type Level, levelOf, type Place, RAW, spanOf } from "./tiers.ts";
import type { Chunk, Rewrite, Window, Windows } from "./windows.ts";

const MOST_PARTS = 4;

const points = new Points();
const fine = new Cells();
const coarse = new Cells();
const spare = new Cells();

/** One metric's chunk for a new window. */
class NewChunk {
  private readonly writer = new ChunkWriter();
  private readonly joins: JoinsWriter | undefined;
  private readonly grid;

  constructor(
    private readonly window: Window,
    private readonly metric: number,
    gathering: Gathering,
  ) {
    const { start, tier } = window;
    const isJoined = levelOf(tier) === HOURLY && JoinsWriter.isWorthIt(gathering.all.length, gathering.instanceCount);
    this.joins = isJoined ? new JoinsWriter(start, spanOf(tier)) : undefined;
    this.grid = { start, stepMs: levelOf(tier).stepMs };
  }

  addSamples({ node, instance }: GatheredSeries, samples: Points, timelines: TimelinesWriter): void {
    if (samples.length === 0) return;
    const entry = { node, instance, timeline: timelines.numberOf(node, samples) };
    this.writer.add(entry, (writer) => writeDoubles(writer, samples.values, samples.length));
  }

  addCells({ node, instance }: GatheredSeries, cells: Cells): void {
    if (cells.length === 0) return;
    this.writer.add({ node, instance, timeline: 0 }, (writer) => writeCells(writer, cells, this.grid));
    this.joins?.add(instance, cells, spare);
  }

  /** None if it is empty. */
  finish(): Chunk[] {
    if (this.writer.seriesCount === 0) return [];
    const joins = this.joins?.finish() ?? null;
    return [{ window_id: this.window.id, metric_id: this.metric, joins, data: this.writer.finish() }];
  }
}

export class Compactor {
  private readonly slices = new Slices();

  constructor(
    private readonly windows: Windows,
    private readonly catalogue: Catalogue,
  ) {}

  /** Many short parts would take more room than few long ones, and more time to read. */
  async storePart(held: HeldHour): Promise<void> {
    const parts = await this.windows.find([RAW.young], held.place, held.place.start + HOUR_MS);
    const replaced = parts.length >= MOST_PARTS ? parts : [];
    const window = this.windows.create(RAW.young, held.place);
    const timelines = new TimelinesWriter();
    await this.rewrite({ replaced, made: [window], timelines }, held, (open) => {
      const chunk = open(window);
      return (series) => {
        chunk.addSamples(series, points.gather(series.samples), timelines);
        return points.length;
      };
    });
  }

  /** Merges all that there is of an hour, and rolls it up. Doing so again changes nothing. */
  async rollUp(place: Place, held: HeldHour | undefined): Promise<void> {
    const { windows } = this;
    const [hour, end] = [place.start, place.start + HOUR_MS];
    const day = { ...place, start: floorTo(hour, HOURLY.young.spanMs) };
    const ofDay = await windows.find([FIVE_MINUTES.old, HOURLY.young], day, day.start + 1);
    const replaced = [
      ...(await windows.find([RAW.young, RAW.old, FIVE_MINUTES.young], place, end)),
      ...ofDay.filter(({ tier }) => tier === HOURLY.young.id),
    ];
    // They know of the samples that have expired, which the hour must still count.
    const consulted = ofDay.filter(({ tier }) => tier === FIVE_MINUTES.old.id);
    const raw = windows.create(RAW.old, place);
    const fives = windows.create(FIVE_MINUTES.young, place);
    const hours = windows.create(HOURLY.young, day);
    const timelines = new TimelinesWriter();
    await this.rewrite({ replaced, consulted, made: [raw, fives, hours], timelines }, held, (open) => {
      const [rawChunk, fivesChunk, hoursChunk] = [open(raw), open(fives), open(hours)];
      return (series) => {
        rawChunk.addSamples(series, points.gather(series.samples), timelines);
        coarse.gather(series.fiveMinutes).addPoints(points, FIVE_MINUTES.stepMs).reconcile();
        const read = coarse.length;
        fivesChunk.addCells(series, fine.coarsen(coarse, FIVE_MINUTES.stepMs, hour, end));
        hoursChunk.addCells(series, coarse.gather(series.hourly).addCells(fine, HOUR_MS, hour, end).reconcile());
        return 2 * points.length + 8 * (read + coarse.length);
      };
    });
  }

  /** Merges a level's windows into the long one that starts at `place`. */
  async merge(level: Level, place: Place): Promise<void> {
    const replaced = await this.windows.find([level.young, level.old], place, place.start + level.old.spanMs);
    const window = this.windows.create(level.old, place);
    await this.rewrite({ replaced, made: [window] }, undefined, (open) => {
      const chunk = open(window);
      return (series) => {
        chunk.addCells(series, coarse.gather(cellsAt(series, level)).reconcile());
        return 8 * coarse.length;
      };
    });
  }

  /** For each metric `begin` opens its new chunks, and gives what puts a series into them and says how much work it was. */
  private rewrite(
    plan: Omit<Rewrite, "make" | "added">,
    held: HeldHour | undefined,
    begin: (open: (window: Window) => NewChunk) => (series: GatheredSeries) => number,
  ): Promise<void> {
    const make: Rewrite["make"] = async (id, stored) => {
      const metric = this.catalogue.metrics[id];
      if (!metric) return [];
      const gathering = new Gathering();
      for (const chunk of stored) this.windows.addTo(gathering, metric, chunk);
      held?.addTo(gathering, metric.name);
      const chunks: NewChunk[] = [];
      const add = begin((window) => {
        const chunk = new NewChunk(window, id, gathering);
        chunks.push(chunk);
        return chunk;
      });
      for (const series of gathering.all) if (this.slices.isSpentAfter(add(series))) await this.slices.rest();
      return chunks.flatMap((chunk) => chunk.finish());
    };
    return this.windows.rewrite({ ...plan, added: [...(held?.metrics ?? [])].map(({ id }) => id), make });
  }
}
