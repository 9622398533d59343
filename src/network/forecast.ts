// Forecasts in the manner of the Network Weather Service: several simple predictors run side by side, and the one that
// has lately erred least is believed. Each forecast is scored against a value that it had not seen. Pure; plain JSON.

import { mean, median } from "../base/statistics.ts";
import type { Link } from "../contracts/links.ts";

export interface Series {
  /** Oldest first; never empty. */
  readonly recent: readonly number[];
  /** Of the last value, in milliseconds since 1970. */
  readonly time: number;
  /** By predictor: the sum of its errors, of which older ones count less. */
  readonly errors: Readonly<Record<string, number>>;
  readonly scored: number;
  readonly errorSum: number;
  readonly naiveErrorSum: number;
}

type Predictor = (recent: readonly number[]) => number;

const KEPT_VALUES = 30;
const ERROR_DECAY = 0.95;

const last: Predictor = (recent) => recent.at(-1) ?? 0;
const smoothed = (gain: number): Predictor => {
  return (recent) => recent.reduce((level, value) => level + gain * (value - level));
};

/** Of equals, the first is taken. */
const PREDICTORS: Readonly<Record<string, Predictor>> = {
  last,
  median5: (recent) => median(recent.slice(-5)),
  mean5: (recent) => mean(recent.slice(-5)),
  smoothed: smoothed(0.3),
  median30: median,
  mean30: mean,
};

export function forecastOf({ recent, errors }: Series): number {
  const ranked = Object.entries(PREDICTORS).sort(([one], [other]) => (errors[one] ?? 0) - (errors[other] ?? 0));
  return (ranked[0]?.[1] ?? last)(recent);
}

export function extend(before: Series | undefined, value: number, time: number): Series {
  if (!before) return { recent: [value], time, errors: {}, scored: 0, errorSum: 0, naiveErrorSum: 0 };
  const errors = Object.entries(PREDICTORS).map(([name, predict]) => [
    name,
    ERROR_DECAY * (before.errors[name] ?? 0) + Math.abs(predict(before.recent) - value),
  ]);
  return {
    recent: [...before.recent, value].slice(-KEPT_VALUES),
    time,
    errors: Object.fromEntries(errors),
    scored: before.scored + 1,
    errorSum: before.errorSum + Math.abs(forecastOf(before) - value),
    naiveErrorSum: before.naiveErrorSum + Math.abs(last(before.recent) - value),
  };
}

export function published(series: Series | undefined): Link["rttSeconds"] {
  if (!series) return null;
  const { recent, time, scored, errorSum, naiveErrorSum } = series;
  return {
    latest: last(recent),
    time: new Date(time).toISOString(),
    forecast: forecastOf(series),
    error: scored === 0 ? null : errorSum / scored,
    naiveError: scored === 0 ? null : naiveErrorSum / scored,
    scored,
  };
}
