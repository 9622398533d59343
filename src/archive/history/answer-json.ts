// The archive's answers as JSON, a series at a time. A schema's serialiser would cost more than the query does.

import type { Resolution } from "../../contracts/metrics.ts";
import type { SampleSeries } from "../samples/sample-query.ts";
import { pointsJson } from "./points-json.ts";

export interface Grid {
  /** The start of the first step. */
  readonly since: number;
  readonly stepMs: number;
  readonly steps: number;
  readonly resolution: Resolution;
}

/** `Series[]`. */
export function* seriesJson(all: readonly SampleSeries[]): Generator<string> {
  yield "[";
  for (const [position, series] of all.entries()) {
    yield `${opening(series, position)},"points":[${pointsJson(series.times, series.values)}]}`;
  }
  yield "]";
}

/** `Chart`. What is not finite is null, like a gap. */
export function* chartJson(grid: Grid, all: readonly SampleSeries[]): Generator<string> {
  const { since, stepMs, resolution } = grid;
  yield `{"since":"${new Date(since).toISOString()}","stepMs":${stepMs},"resolution":"${resolution}","series":[`;
  for (const [position, series] of all.entries()) {
    const { times, values, lows = values, highs = values } = series;
    const middle = columnJson(grid, times, values);
    // With one sample a step, all three are the same.
    const beside = (edge: Float64Array): string => (areEqual(edge, values) ? middle : columnJson(grid, times, edge));
    yield `${opening(series, position)},"values":${middle},"lows":${beside(lows)},"highs":${beside(highs)}}`;
  }
  yield "]}";
}

function opening({ node, metric }: SampleSeries, position: number): string {
  return `${position === 0 ? "" : ","}{"node":${JSON.stringify(node)},"metric":${JSON.stringify(metric)}`;
}

function columnJson({ since, stepMs, steps }: Grid, times: Float64Array, values: Float64Array): string {
  const column = new Array<number>(steps).fill(Number.NaN);
  for (let index = 0; index < times.length; index++) {
    const step = Math.floor(((times[index] as number) - since) / stepMs);
    if (step >= 0 && step < steps) column[step] = values[index] as number;
  }
  return JSON.stringify(column);
}

function areEqual(a: Float64Array, b: Float64Array): boolean {
  for (let index = 0; index < a.length; index++) if (a[index] !== b[index]) return false;
  return true;
}
