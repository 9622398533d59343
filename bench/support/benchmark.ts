// What a benchmark is, and what it reports.

import type { Closers } from "../../src/base/closers.ts";

export interface Figure {
  readonly label: string;
  /** Undefined if it could not be measured here. */
  readonly value: number | undefined;
  readonly unit: string;
  /** Half the width of its 95% confidence interval. */
  readonly spread?: number;
  readonly remark?: string;
  /** The target, if it has one. */
  readonly atMost?: number;
  readonly atLeast?: number;
}

export interface Run {
  /** An empty folder, removed afterwards. */
  readonly dir: string;
  readonly rounds: number;
  readonly closers: Closers;
}

export interface Benchmark {
  readonly name: string;
  /** Unless --rounds is given. */
  readonly rounds: number;
  describe(rounds: number): string;
  /** For each thing that it cannot run without, why that is not here, or undefined. */
  needs(): (string | undefined)[];
  /** Throws if what it measures is not doing its work. */
  measure(run: Run): Promise<Figure[]>;
}

export function isMissed({
  value,
  atMost = Number.POSITIVE_INFINITY,
  atLeast = Number.NEGATIVE_INFINITY,
}: Figure): boolean {
  return value !== undefined && (value > atMost || value < atLeast);
}

export const sum = (values: readonly number[]): number => values.reduce((total, each) => total + each, 0);
export const mean = (values: readonly number[]): number => sum(values) / values.length;

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? Number.NaN) + (sorted[Math.ceil(middle)] ?? Number.NaN)) / 2;
}
