// The `broker` key of the configuration.

import * as z from "zod";
import { count, duration, flag, parsedValue, size, whenGiven } from "../base/config-values.ts";

/** Sizes in bytes, durations in milliseconds. */
export interface BrokerSettings {
  /** Of one job. */
  readonly max_input_size: number;
  /** The next three are for each owner. */
  readonly input_quota: number;
  readonly output_quota: number;
  readonly max_open_jobs: number;
  readonly keep_inputs: number;
  readonly keep_outputs: number;
  readonly keep_jobs: number;
  readonly poll_interval: number;
  /** Default: a job waits in a queue for as long as it takes. */
  readonly queue_timeout?: number;
  readonly start_timeout: number;
  /** For an interactive job in a queue that gives no cause for the wait. */
  readonly interactive_timeout: number;
  /** In percent, for batch jobs that name none. Default: they offer no slot. */
  readonly performance_loss?: number;
  /** For the parts of a job over several sites to be up. */
  readonly barrier_timeout: number;
  readonly put_aside_after: number;
  readonly put_aside_for: number;
  /** MPI jobs go also where a probe is CRITICAL. */
  readonly ignore_probes?: boolean;
}

const GIB = 2 ** 30;
const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
const DAY_MS = 24 * HOUR_MS;

export const DEFAULT_BROKER_SETTINGS: BrokerSettings = {
  max_input_size: 10 * GIB,
  input_quota: 50 * GIB,
  output_quota: 50 * GIB,
  max_open_jobs: 50_000,
  keep_inputs: DAY_MS,
  keep_outputs: 30 * DAY_MS,
  keep_jobs: 365 * DAY_MS,
  poll_interval: 30_000,
  start_timeout: 30 * MINUTE_MS,
  interactive_timeout: 10_000,
  barrier_timeout: 2 * MINUTE_MS,
  put_aside_after: 3,
  put_aside_for: 10 * MINUTE_MS,
};

function percentage(): z.ZodType<number> {
  return parsedValue("a whole percentage from 0 to 100", (typed) => {
    const digits = /^(100|\d\d?) ?%?$/.exec(typed.trim())?.[1];
    return digits === undefined ? undefined : Number(digits);
  });
}

function brokerSchema(): z.ZodType<BrokerSettings> {
  const positive = count.refine((value) => value >= 1, "expected at least 1");
  const keep = duration.refine((ms) => ms >= HOUR_MS, "expected at least 1h");
  const wait = duration.refine((ms) => ms >= 1000 && ms <= DAY_MS, "expected from 1s to 1d");
  return z
    .strictObject({
      max_input_size: size,
      input_quota: size,
      output_quota: size,
      max_open_jobs: positive,
      keep_inputs: keep,
      keep_outputs: keep,
      keep_jobs: keep,
      poll_interval: wait,
      queue_timeout: duration.refine((ms) => ms >= 1000, "expected at least 1s"),
      start_timeout: wait,
      interactive_timeout: wait,
      performance_loss: percentage(),
      barrier_timeout: wait,
      put_aside_after: positive,
      put_aside_for: wait,
      ignore_probes: flag,
    })
    .partial()
    .transform((typed) => ({ ...DEFAULT_BROKER_SETTINGS, ...typed }));
}

export const BROKER_KEYS = { broker: whenGiven(brokerSchema) };
