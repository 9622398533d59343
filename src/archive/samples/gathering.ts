// The series of one metric in one block, each as the pieces that hold it. Nothing is decoded until it is asked for.

import type { Cells } from "./cells.ts";
import { readCells } from "./format/cell-series.ts";
import { openChunk } from "./format/chunk.ts";
import { readDoubles } from "./format/doubles.ts";
import type { Timelines } from "./format/timelines.ts";
import type { Piece, Points } from "./points.ts";
import { HOURLY, type Level } from "./tiers.ts";

export interface GatheredSeries {
  readonly node: number;
  readonly instance: string;
  /** The oldest first. */
  readonly samples: Piece<Points>[];
  readonly fiveMinutes: Piece<Cells>[];
  readonly hourly: Piece<Cells>[];
}

export const cellsAt = (series: GatheredSeries, level: Level): Piece<Cells>[] =>
  level === HOURLY ? series.hourly : series.fiveMinutes;

export class Gathering {
  readonly all: GatheredSeries[] = [];
  private readonly instances = new Map<string, Map<number, GatheredSeries>>();

  constructor(private readonly isWanted: (node: number, instance: string) => boolean = () => true) {}

  get instanceCount(): number {
    return this.instances.size;
  }

  /** Undefined if it is not wanted. */
  series(node: number, instance: string): GatheredSeries | undefined {
    if (!this.isWanted(node, instance)) return undefined;
    const nodes = this.instances.get(instance) ?? new Map<number, GatheredSeries>();
    const known = nodes.get(node);
    if (known) return known;
    const series = { node, instance, samples: [], fiveMinutes: [], hourly: [] };
    this.instances.set(instance, nodes.set(node, series));
    this.all.push(series);
    return series;
  }

  /** Throws DamagedError. */
  addSamples(chunk: Buffer, timelines: Timelines): void {
    openChunk(chunk, ({ node, instance, timeline, offset }, reader) => {
      this.series(node, instance)?.samples.push((points) => {
        const from = timelines.addTo(points, timeline);
        reader.offset = offset;
        readDoubles(reader, points.length - from, points.values, from);
      });
    });
  }

  /** Throws DamagedError. */
  addCells(chunk: Buffer, level: Level, start: number): void {
    const grid = { start, stepMs: level.stepMs };
    openChunk(chunk, ({ node, instance, offset }, reader) => {
      const series = this.series(node, instance);
      if (!series) return;
      cellsAt(series, level).push((cells) => {
        reader.offset = offset;
        readCells(reader, cells, grid);
      });
    });
  }
}
