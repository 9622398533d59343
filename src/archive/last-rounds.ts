// The last rounds of a node's series, for live charts: the archive's samples, as far back as each sensor's pace asks.

import type { Series } from "../contracts/api.ts";
import { isWithin } from "../contracts/envelope.ts";
import type { RecentReadings } from "./recent-readings.ts";
import type { SampleReader, SampleSeries } from "./samples/sample-query.ts";

export interface RoundSources {
  readonly readings: RecentReadings;
  readonly archive: SampleReader;
  readonly intervalMs: number;
}

const ROUNDS = 360;
const LONGEST_SPAN_MS = 86_400_000;
const MAX_SERIES = 2000;

/** A name selects a group, a metric with all its instances, or one series. No names select everything. */
export async function lastRounds(sources: RoundSources, node: string, names: readonly string[]): Promise<Series[]> {
  const found = new Map<string, Series>();
  for (const { group, latestTime, paceMs } of sources.readings.sensorsOf(node)) {
    const spanMs = Math.min(ROUNDS * Math.max(paceMs, sources.intervalMs), LONGEST_SPAN_MS);
    const period = { since: Math.max(latestTime - spanMs, 0), until: latestTime + 1 };
    const isWhole = names.length === 0 || names.some((name) => isWithin(group, name));
    for (const name of isWhole ? [group] : new Set(names.filter((name) => isWithin(name, group)))) {
      const { series } = await sources.archive.query({ name, nodes: new Set([node]), ...period });
      for (const one of series.slice(0, MAX_SERIES - found.size)) found.set(one.metric, lastOf(one));
    }
  }
  return [...found.values()];
}

function lastOf({ node, metric, times, values }: SampleSeries): Series {
  const lastValues = values.slice(-ROUNDS);
  const points = Array.from(times.slice(-ROUNDS), (time, at): [string, number] => [
    new Date(time).toISOString(),
    lastValues[at] as number,
  ]);
  return { node, metric, points };
}
