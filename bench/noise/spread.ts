// The mean of a few turns, with how far it can be trusted.

import { mean } from "../support/benchmark.ts";

// Student's t for 95%, two-sided, from 1 degree of freedom. The last serves for all that follow, erring on the wide side.
const T_95 = [12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228, 2.201, 2.179, 2.16, 2.145, 2.131];

/** `spread` is half the width of the 95% confidence interval. One value has no bounds. */
export function meanWithSpread(values: readonly number[]): { value: number; spread: number } {
  const value = mean(values);
  const freedom = values.length - 1;
  const t = T_95[Math.min(freedom, T_95.length) - 1];
  if (t === undefined) return { value, spread: Number.POSITIVE_INFINITY };
  const meanSquare = mean(values.map((each) => (each - value) ** 2));
  return { value, spread: t * Math.sqrt(meanSquare / freedom) };
}
