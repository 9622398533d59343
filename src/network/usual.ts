// What is usual for a link: the median of good values that are spread over its past. Pure; plain JSON.

import { median } from "../base/statistics.ts";

export interface Usual {
  readonly values: readonly number[];
  /** Milliseconds since 1970, since they must outlast the process. */
  readonly addedAt: number;
  readonly worseSince?: number;
}

export interface Comparison {
  readonly next: Usual;
  /** The usual value, if this one is much worse. */
  readonly worseThan?: number;
  /** The former usual value, if it has just been given up. */
  readonly gaveUp?: number;
}

export const NOTHING_USUAL: Usual = { values: [], addedAt: 0 };

const ENOUGH_TO_JUDGE = 3;
const FIRST_VALUES = 5;
const KEPT_VALUES = 42;
// Kept values lie this far apart, so that a week's past outweighs a slide over hours.
const SPACING_MS = 4 * 3_600_000;

export function compareWithUsual(
  usual: Usual,
  value: number,
  now: number,
  rule: { readonly isWorse: (value: number, usual: number) => boolean; readonly relearnMs: number },
): Comparison {
  const { values, addedAt, worseSince = now } = usual;
  const middle = values.length >= ENOUGH_TO_JUDGE ? median(values) : undefined;
  if (middle !== undefined && rule.isWorse(value, middle)) {
    if (now - worseSince >= rule.relearnMs) return { next: { values: [value], addedAt: now }, gaveUp: middle };
    return { next: { values, addedAt, worseSince }, worseThan: middle };
  }
  const isKept = values.length < FIRST_VALUES || Math.abs(now - addedAt) >= SPACING_MS;
  return { next: isKept ? { values: [...values, value].slice(-KEPT_VALUES), addedAt: now } : { values, addedAt } };
}
