// What can be asked of the archive of samples, and what it answers. Times are milliseconds since 1970.

import type { Across, Resolution, Statistic } from "../../contracts/metrics.ts";

export interface SampleQuery {
  /** A group, a metric with all its instances, or one series. */
  readonly name: string;
  /** Default: all. */
  readonly nodes?: ReadonlySet<string>;
  /** Included. */
  readonly since: number;
  /** Not included. */
  readonly until: number;
  /**
   * One point for each multiple of this that has samples, stamped with its start. It is read from the coarsest
   * resolution that can give it. Without it: the finest resolution that is still kept at `since`.
   */
  readonly stepMs?: number;
  /** What stands for the samples of a step. Default: mean. */
  readonly statistic?: Statistic;
  /** Joins the nodes, at each step, into one series for each metric. Needs `stepMs`. */
  readonly across?: Across;
  /** Also the least and the greatest sample of each step. Needs `stepMs`. */
  readonly range?: boolean;
}

/** In order of time. A gap has no point. */
export interface SampleSeries {
  /** `*` where nodes are joined. */
  readonly node: string;
  readonly metric: string;
  readonly times: Float64Array;
  readonly values: Float64Array;
  readonly lows?: Float64Array;
  readonly highs?: Float64Array;
}

export interface SampleAnswer {
  readonly resolution: Resolution;
  /** The step that was used: longer than the one asked for where only roll-ups are left. */
  readonly stepMs: number | undefined;
  readonly series: readonly SampleSeries[];
}

export interface SampleReader {
  /** Throws InputError where the answer would be too large. */
  query(query: SampleQuery): Promise<SampleAnswer>;
  /** The metrics that have samples, without instances, in alphabetical order. */
  metricNames(nodes?: ReadonlySet<string>): Promise<string[]>;
}
