// The archive's answers as JSON, a series at a time. A schema's serialiser would cost more than the query does.

import type { Resolution } from "../../contracts/metrics.ts";
import type { SampleSeries } from "../samples/sample-query.ts";
import { LONGEST_NUMBER, putNumber, putText, SHORT_SCALE, textRoom } from "./number-text.ts";
import { pointsJson } from "./points-json.ts";

export interface Grid {
  /** The start of the first step. */
  readonly since: number;
  readonly stepMs: number;
  readonly steps: number;
  readonly resolution: Resolution;
}

const COMMA = ",".charCodeAt(0);
/** Rounding moves a mean by at most a thousandth of such a range, which no chart shows. */
const WIDE_RANGE = 500 / SHORT_SCALE;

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
    const middle = columnJson(grid, times, shortened(values, lows, highs));
    // With one sample a step, all three are the same.
    const beside = (edge: Float64Array): string => (areEqual(edge, values) ? middle : columnJson(grid, times, edge));
    yield `${opening(series, position)},"values":${middle},"lows":${beside(lows)},"highs":${beside(highs)}}`;
  }
  yield "]}";
}

function opening({ node, metric }: SampleSeries, position: number): string {
  return `${position === 0 ? "" : ","}{"node":${JSON.stringify(node)},"metric":${JSON.stringify(metric)}`;
}

/** A mean has up to 17 digits, which would be most of a long chart's size and cost. */
function shortened(values: Float64Array, lows: Float64Array, highs: Float64Array): Float64Array {
  const short = values.slice();
  for (let index = 0; index < values.length; index++) {
    const low = lows[index] as number;
    const high = highs[index] as number;
    const rounded = Math.round((values[index] as number) * SHORT_SCALE) / SHORT_SCALE;
    if (high - low >= WIDE_RANGE && rounded > low && rounded < high) short[index] = rounded;
  }
  return short;
}

/** The times rise. */
function columnJson({ since, stepMs, steps }: Grid, times: Float64Array, values: Float64Array): string {
  const bytes = textRoom(steps * (LONGEST_NUMBER + 1));
  let length = 0;
  let index = 0;
  for (let step = 0; step < steps; step++) {
    const start = since + step * stepMs;
    while (index < times.length && (times[index] as number) < start) index++;
    const isInStep = index < times.length && (times[index] as number) < start + stepMs;
    const value = isInStep ? (values[index] as number) : Number.NaN;
    length = Number.isFinite(value) ? putNumber(bytes, length, value) : putText(bytes, length, "null");
    bytes[length++] = COMMA;
  }
  return `[${bytes.toString("latin1", 0, Math.max(length - 1, 0))}]`;
}

function areEqual(a: Float64Array, b: Float64Array): boolean {
  for (let index = 0; index < a.length; index++) if (a[index] !== b[index]) return false;
  return true;
}
