// Whether a value stands out from others. Medians, so that the sick do not hide among themselves.

import { median } from "../../base/statistics.ts";
import type { CheckResult } from "../../contracts/health.ts";
import type { Trait } from "./signals.ts";

export interface Spread {
  readonly usual: number;
  /** Like a standard deviation, but from the median of the deviations. */
  readonly scatter: number;
}

export interface Comparison {
  readonly trait: Trait;
  /** The deviation as a share of what is allowed: above 1 it has drifted. */
  readonly excess: number;
  readonly message: string;
}

const MAD_TO_SIGMA = 1.4826;
const SIGMAS = 5;

export function spreadOf(values: readonly number[]): Spread {
  const usual = median(values);
  return { usual, scatter: MAD_TO_SIGMA * median(values.map((value) => Math.abs(value - usual))) };
}

/** `margin` is the least deviation that matters, and `others` says whose the usual value is. */
export function compare(
  subject: { label: string; trait: Trait; value: number },
  spread: Spread,
  margin: number,
  others: string,
): Comparison {
  const { label, trait, value } = subject;
  const allowed = Math.max(margin, SIGMAS * spread.scatter, Number.MIN_VALUE);
  const limit = trait.format(spread.usual + trait.direction * allowed);
  return {
    trait,
    excess: (trait.direction * (value - spread.usual)) / allowed,
    message: `${label} is ${trait.format(value)}, against ${trait.format(spread.usual)} ${others} (limit ${limit})`,
  };
}

/** One result for each trait, from its worst comparison. Drift only ever warns. */
export function resultsOf(comparisons: readonly Comparison[], idSuffix = ""): CheckResult[] {
  const worst = new Map<Trait, Comparison>();
  for (const comparison of comparisons) {
    const before = worst.get(comparison.trait);
    if (!before || comparison.excess > before.excess) worst.set(comparison.trait, comparison);
  }
  return [...worst.values()].map(({ trait, excess, message }) => ({
    id: trait.id + idSuffix,
    status: excess > 1 ? "warning" : "ok",
    message,
  }));
}
