// Archived series on a grid of times: as lines to draw, and as CSV.

import { csvRow } from "../../src/base/csv.ts";
import { compareNodeNames } from "../../src/base/hostlist.ts";
import { splitSeries } from "../../src/base/reading-text.ts";
import type { Chart } from "../../src/contracts/metrics.ts";
import { GAP, paceOf } from "./history.ts";

/** One value for each step, and null where there is none. */
export type Column = readonly (number | null)[];

export interface GridLine {
  readonly label: string;
  readonly values: Column;
  /** The least and the greatest of each step. */
  readonly band?: readonly [lows: Column, highs: Column];
}

type Series = Chart["series"][number];

export const MOST_LINES = 16;
/** Fewer points than this show no pace. */
const POINTS_FOR_PACE = 4;
const ALL_NODES = "*";

export function timesOf(since: number, stepMs: number, steps: number): number[] {
  return Array.from({ length: steps }, (_, step) => since + step * stepMs);
}

/**
 * What is measured less often than once a step has empty steps that are no gaps. Those become undefined, which the
 * line passes over. Any longer silence stays null, and breaks it.
 */
export function bridged(values: Column): (number | null | undefined)[] {
  const points = values.flatMap((value, step) => (value === null ? [] : [[step, value] as const]));
  const pace = points.length < POINTS_FOR_PACE ? 1 : paceOf(points, 1);
  const result: (number | null | undefined)[] = [...values];
  for (const [index, [step]] of points.entries()) {
    const next = points[index + 1]?.[0] ?? step;
    if (next - step <= GAP * pace) result.fill(undefined, step + 1, next);
  }
  return result;
}

/** Of one metric. Where there are too many, those with the highest means. A line that is alone has its range. */
export function linesOf(all: readonly Series[], joinedLabel: string): GridLine[] {
  const ranked = all.map((series) => ({ series, mean: meanOf(series.values) })).sort((a, b) => b.mean - a.mean);
  const isOneSeries = all.every(({ metric }) => metric === all[0]?.metric);
  const lines = ranked.slice(0, MOST_LINES).map(({ series: { node, metric, values, lows, highs } }): GridLine => {
    const who = node === ALL_NODES ? joinedLabel : node;
    return {
      label: isOneSeries ? who : `${who} · ${splitSeries(metric).instance ?? "all"}`,
      values,
      band: all.length === 1 && lows.some((low, step) => low !== highs[step]) ? [lows, highs] : undefined,
    };
  });
  return lines.sort((a, b) => compareNodeNames(a.label, b.label));
}

function meanOf(values: Column): number {
  const present = values.filter((value) => value !== null);
  return present.reduce((sum, value) => sum + value, 0) / Math.max(1, present.length);
}

/** A row for each step that has a value. Numbers are not guarded as text is, so that a negative one stays a number. */
export function csvOf({ since, stepMs, series }: Chart): string {
  const start = Date.parse(since);
  const rows = series.flatMap(({ node, metric, values, lows, highs }) => {
    const names = csvRow([node, metric]);
    return values.flatMap((value, step) => {
      if (value === null) return [];
      return [new Date(start + step * stepMs).toISOString(), names, value, lows[step], highs[step]].join(",");
    });
  });
  return ["time,node,metric,value,min,max", ...rows, ""].join("\r\n");
}
