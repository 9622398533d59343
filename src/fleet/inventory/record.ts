// One node's inventory, and what a new reading changes in it.

import { matchesWildcard } from "../../base/wildcard.ts";
import type { InventoryReading } from "../../contracts/inventory-reading.ts";
import { covers, type KeyTest } from "./keys.ts";

/** What one source has said. Times are the head's, in milliseconds since 1970. */
export interface Part {
  readonly values: Readonly<Record<string, string>>;
  readonly firstSeen: number;
  /** Only of the keys that have got their value since. */
  readonly changedAt: Readonly<Record<string, number>>;
}

export interface InventoryRecord {
  readonly node: string;
  /** By source: READING, or the type of a fact. */
  parts: Readonly<Record<string, Part>>;
  /** Of the latest reading. `time` is by the node's clock. */
  latest: (Omit<InventoryReading, "values"> & { readonly time: number }) | undefined;
}

export interface Change {
  readonly time: number;
  readonly node: string;
  readonly key: string;
  readonly from: string | null;
  readonly to: string | null;
}

export interface Revision {
  readonly values: Readonly<Record<string, string>>;
  /** Its absence from `values` says nothing, so it keeps its value. */
  readonly isUnknown: KeyTest;
  /** Its coming or going is a change in what Drover looks at, and not in the node. */
  isSilent(key: string, how: "came" | "went"): boolean;
}

export const READING = "reading";
const PACKAGE = "package.";

export function isUnread(reading: Pick<InventoryReading, "unread"> | undefined, key: string): boolean {
  return Object.keys(reading?.unread ?? {}).some((pattern) => covers(pattern, key));
}

/** Whether it is the key of a package that the reading did not look for. */
export function isUnasked(reading: Pick<InventoryReading, "packages"> | undefined, key: string): boolean {
  if (!key.startsWith(PACKAGE)) return false;
  return !reading?.packages.some((pattern) => matchesWildcard(pattern, key.slice(PACKAGE.length)));
}

/** Gives undefined if all is as it was. A source's first values are no changes. */
export function revise(
  record: InventoryRecord,
  source: string,
  revision: Revision,
  time: number,
): Change[] | undefined {
  const { node, parts } = record;
  const before = parts[source];
  if (before === undefined) {
    if (Object.keys(revision.values).length === 0) return undefined;
    record.parts = { ...parts, [source]: { values: revision.values, firstSeen: time, changedAt: {} } };
    return [];
  }
  const values = { ...revision.values };
  for (const [key, value] of Object.entries(before.values)) {
    if (values[key] === undefined && revision.isUnknown(key)) values[key] = value;
  }
  const differing = Object.keys({ ...before.values, ...values }).filter((key) => before.values[key] !== values[key]);
  if (differing.length === 0) return undefined;

  const times = [...Object.entries(before.changedAt), ...differing.map((key) => [key, time] as const)];
  const changedAt = Object.fromEntries(times.filter(([key]) => key in values));
  const { [source]: _, ...others } = parts;
  record.parts = Object.keys(values).length === 0 ? others : { ...parts, [source]: { ...before, values, changedAt } };
  return differing
    .map((key) => ({ time, node, key, from: before.values[key] ?? null, to: values[key] ?? null }))
    .filter(
      ({ key, from, to }) => (from !== null && to !== null) || !revision.isSilent(key, to === null ? "went" : "came"),
    );
}
