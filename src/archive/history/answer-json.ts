// The archive's answers as JSON, a series at a time. A schema's serialiser would cost more than the query does.

import { exactNumber } from "../../base/exact-number.ts";
import type { Resolution } from "../../contracts/metrics.ts";
import type { SampleSeries } from "../samples/sample-query.ts";

export interface Grid {
  /** The start of the first step. */
  readonly since: number;
  readonly stepMs: number;
  readonly steps: number;
  readonly resolution: Resolution;
}

const MINUTE_MS = 60_000;
const HOUR_MS = 3_600_000;

/** `Series[]`. JSON has no NaN or infinity, so such a sample is left out. */
export function* seriesJson(all: readonly SampleSeries[]): Generator<string> {
  const openPoint = pointOpener();
  yield "[";
  for (const [position, series] of all.entries()) {
    const { times, values } = series;
    let text = `${opening(series, position)},"points":[`;
    let separator = "";
    for (let index = 0; index < times.length; index++) {
      const value = values[index] as number;
      if (!Number.isFinite(value)) continue;
      text += separator + openPoint(times[index] as number) + exactNumber(value);
      separator = "],";
    }
    yield separator === "" ? `${text}]}` : `${text}]]}`;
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

const TWO_DIGITS = Array.from({ length: 60 }, (_, number) => String(number).padStart(2, "0"));

/** Gives `["TIME",`. Date's own formatting is slow, so it is asked once for each hour. */
function pointOpener(): (time: number) => string {
  let hour = Number.NaN;
  let upToMinutes = "";
  return (time) => {
    const start = Math.floor(time / HOUR_MS) * HOUR_MS;
    if (start !== hour) {
      hour = start;
      upToMinutes = `["${new Date(start).toISOString().slice(0, -"00:00.000Z".length)}`;
    }
    const rest = Math.floor(time - start);
    const minutes = TWO_DIGITS[Math.floor(rest / MINUTE_MS)];
    const seconds = TWO_DIGITS[Math.floor((rest % MINUTE_MS) / 1000)];
    const ms = rest % 1000;
    return `${upToMinutes}${minutes}:${seconds}${ms === 0 ? '.000Z",' : `.${String(ms).padStart(3, "0")}Z",`}`;
  };
}
