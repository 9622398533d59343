// A node's samples as the groups of readings that an agent would send, and which of them are new.

import type { Readings } from "../../../contracts/readings.ts";
import { SERIES_NAME } from "./mapping.ts";
import type { Sample } from "./source-report.ts";

export interface SampleGroup {
  readonly name: string;
  /** All that stands, however old. */
  readonly readings: Readings;
  /** Of its newest sample; 0 if it has none. */
  readonly time: number;
  /** How many series stand. */
  readonly size: number;
  /** The samples that were not there last time: by their time, then by series. */
  readonly news: ReadonlyMap<number, ReadonlyMap<string, number>>;
}

type Values = Record<string, number>;

interface GrowingGroup extends SampleGroup {
  readonly readings: { readonly values: Values; readonly instances: Record<string, Values> };
  time: number;
  size: number;
  readonly news: Map<number, Map<string, number>>;
}

/** A sample that has only been repeated is the very one of `before`. */
export function settleSamples(
  before: ReadonlyMap<string, Sample>,
  now: ReadonlyMap<string, Sample>,
  waverMs: number,
): Map<string, Sample> {
  const settled = new Map(now);
  for (const [series, sample] of now) {
    const last = before.get(series);
    if (!last || Math.abs(sample.time - last.time) > waverMs) continue;
    settled.set(series, last.value === sample.value ? last : { ...sample, time: Math.max(sample.time, last.time + 1) });
  }
  return settled;
}

/** A group that only `before` has is given too, empty. */
export function groupSamples(before: ReadonlyMap<string, Sample>, now: ReadonlyMap<string, Sample>): SampleGroup[] {
  const groups = new Map<string, GrowingGroup>();
  for (const [series, sample] of new Map([...before, ...now])) {
    const [, name, key, instance] = SERIES_NAME.exec(series) ?? [];
    if (name === undefined || key === undefined) continue;
    const group = groups.get(name) ?? emptyGroup(name);
    groups.set(name, group);
    if (!now.has(series)) continue;
    group.time = Math.max(group.time, sample.time);
    group.size += 1;
    const { values, instances } = group.readings;
    if (instance === undefined) values[key] = sample.value;
    else instances[instance] = { ...instances[instance], [key]: sample.value };
    if (before.get(series) === sample) continue;
    group.news.set(sample.time, (group.news.get(sample.time) ?? new Map()).set(series, sample.value));
  }
  return [...groups.values()];
}

function emptyGroup(name: string): GrowingGroup {
  return { name, readings: { values: {}, instances: Object.create(null) }, time: 0, size: 0, news: new Map() };
}
