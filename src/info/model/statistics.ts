// Summaries of values, of which some may not be known. Null where none is.

import { mean } from "../../base/statistics.ts";

type Maybe<Value> = readonly (Value | undefined)[];

export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

export function known<Value>(values: Maybe<Value>): Value[] {
  return values.filter((value) => value !== undefined);
}

export function hundredths(value: number): number {
  return Math.round(value * 100) / 100;
}

export function totalOf(values: Maybe<number>): number | null {
  const given = known(values);
  return given.length === 0 ? null : hundredths(sum(given));
}

export function meanOf(values: Maybe<number>): number | null {
  const given = known(values);
  return given.length === 0 ? null : hundredths(mean(given));
}

export function leastOf(values: Maybe<number>): number | null {
  const given = known(values);
  return given.length === 0 ? null : given.reduce((least, value) => Math.min(least, value));
}

/** In a tie, the one that came first. */
export function commonestOf<Value>(values: Maybe<Value>): Value | null {
  const counts = new Map<Value, number>();
  for (const value of known(values)) counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts].sort(([, a], [, b]) => b - a)[0]?.[0] ?? null;
}

export function groupBy<Item, Key>(items: readonly Item[], keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key) ?? [];
    group.push(item);
    groups.set(key, group);
  }
  return groups;
}
