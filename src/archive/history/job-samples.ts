// The samples of a job: those of its nodes while it ran there, and of the `job` metrics its own instance alone.

import { type Across, ALL_NODES } from "../../contracts/metrics.ts";
import type { SampleAnswer, SampleQuery, SampleReader, SampleSeries } from "../samples/sample-query.ts";

/** One run of a job, or of one task of an array. */
export interface Stay {
  readonly instance: string;
  readonly nodes: readonly string[];
  readonly since: number;
  readonly until: number;
}

const JOB_SERIES = /^(job\.[^{]+)\{(.*)\}$/s;

/** `onlyWhileThere` leaves out what a node did before and after the job's runs on it. */
export async function queryJob(
  archive: SampleReader,
  query: SampleQuery,
  stays: readonly Stay[],
  onlyWhileThere: boolean,
): Promise<SampleAnswer> {
  const instances = new Set(stays.map(({ instance }) => instance));
  const [first] = instances;
  const isJobMetric = /^job\.[^{]+$/.test(query.name);
  const name = isJobMetric && instances.size === 1 ? `${query.name}{${first}}` : query.name;
  const isOwn = ({ metric }: SampleSeries): boolean => {
    const instance = JOB_SERIES.exec(metric)?.[2];
    return instance === undefined || instances.has(instance);
  };
  if (stays.length === 1) {
    const answer = await archive.query({ ...query, name });
    return { ...answer, series: answer.series.filter(isOwn) };
  }

  // Each node has times of its own, so the archive cannot be left to join them.
  const answer = await archive.query({ ...query, name, across: undefined });
  let series = answer.series.filter(isOwn);
  if (onlyWhileThere) series = clipToStays(series, stays, answer.stepMs ?? 1);
  return { ...answer, series: query.across === undefined ? series : joinNodes(series, query.across) };
}

function clipToStays(all: readonly SampleSeries[], stays: readonly Stay[], stepMs: number): SampleSeries[] {
  const byNode = new Map<string, Stay[]>();
  for (const stay of stays) for (const node of stay.nodes) append(byNode, node, stay);
  return all.flatMap((series) => {
    const here = byNode.get(series.node) ?? [];
    const isInside = Array.from(series.times, (time) =>
      here.some(({ since, until }) => time + stepMs > since && time < until),
    );
    if (!isInside.includes(true)) return [];
    const clip = (column: Float64Array): Float64Array => column.filter((_, index) => isInside[index]);
    const { times, values, lows, highs } = series;
    return {
      ...series,
      times: clip(times),
      values: clip(values),
      lows: lows && clip(lows),
      highs: highs && clip(highs),
    };
  });
}

/** The tasks of an array are joined too, into a series without an instance. */
function joinNodes(all: readonly SampleSeries[], across: Across): SampleSeries[] {
  const byMetric = new Map<string, SampleSeries[]>();
  for (const series of all) append(byMetric, JOB_SERIES.exec(series.metric)?.[1] ?? series.metric, series);
  return [...byMetric].map(([metric, members]) => {
    const times = Float64Array.from(new Set(members.flatMap((series) => [...series.times]))).sort();
    const join = (how: Across, columnOf: (series: SampleSeries) => Float64Array): Float64Array => {
      const byTime = new Map<number, number[]>();
      for (const series of members) {
        for (const [index, value] of columnOf(series).entries()) append(byTime, series.times[index] as number, value);
      }
      return times.map((time) => JOINS[how](byTime.get(time) ?? []));
    };
    return {
      node: ALL_NODES,
      metric,
      times,
      values: join(across, ({ values }) => values),
      lows: join(across === "sum" ? "sum" : "min", ({ values, lows = values }) => lows),
      highs: join(across === "sum" ? "sum" : "max", ({ values, highs = values }) => highs),
    };
  });
}

const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

const JOINS: Readonly<Record<Across, (values: readonly number[]) => number>> = {
  sum,
  mean: (values) => sum(values) / values.length,
  min: (values) => values.reduce((least, value) => Math.min(least, value)),
  max: (values) => values.reduce((greatest, value) => Math.max(greatest, value)),
};

function append<Key, Item>(lists: Map<Key, Item[]>, key: Key, item: Item): void {
  const list = lists.get(key);
  if (list) list.push(item);
  else lists.set(key, [item]);
}
