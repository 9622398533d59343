// One series in steps: for each step that has samples, how many, and their least, greatest and sum.

import type { Statistic } from "../../contracts/metrics.ts";
import type { Piece, Points } from "./points.ts";
import { orderOf, reorder, withRoom } from "./scratch.ts";
import { floorTo } from "./tiers.ts";

export class Cells {
  length = 0;
  times: Float64Array = new Float64Array(0);
  counts: Float64Array = new Float64Array(0);
  lows: Float64Array = new Float64Array(0);
  highs: Float64Array = new Float64Array(0);
  sums: Float64Array = new Float64Array(0);

  /** Makes room for more, and gives the place of the first. */
  extend(count: number): number {
    this.length += count;
    if (this.length > this.times.length) {
      for (const column of ["times", "counts", "lows", "highs", "sums"] as const) {
        this[column] = withRoom(this[column], this.length);
      }
    }
    return this.length - count;
  }

  statistic(statistic: Statistic, at: number): number {
    const low = this.lows[at] ?? 0;
    const high = this.highs[at] ?? 0;
    if (statistic !== "mean") return statistic === "min" ? low : high;
    // Rounding must not take the mean of equal samples off their value.
    return Math.min(Math.max((this.sums[at] ?? 0) / (this.counts[at] ?? 1), low), high);
  }

  gather(pieces: readonly Piece<Cells>[]): this {
    this.length = 0;
    for (const piece of pieces) piece(this);
    return this;
  }

  /** NaN counts as no sample. */
  addPoints({ times, values, length }: Points, stepMs: number): this {
    for (let at = 0; at < length; ) {
      const start = floorTo(times[at] ?? 0, stepMs);
      let count = 0;
      let sum = 0;
      let low = Number.POSITIVE_INFINITY;
      let high = Number.NEGATIVE_INFINITY;
      for (; at < length && (times[at] ?? 0) < start + stepMs; at++) {
        const value = values[at] ?? 0;
        if (Number.isNaN(value)) continue;
        count++;
        sum += value;
        if (value < low) low = value;
        if (value > high) high = value;
      }
      if (count > 0) this.push(start, count, low, high, sum);
    }
    return this;
  }

  /** Adds the cells of `finer` that start from `since` and before `until`, in longer steps. */
  addCells(finer: Cells, stepMs: number, since: number, until: number): this {
    const { times, counts, lows, highs, sums, length } = finer;
    let at = 0;
    while (at < length && (times[at] ?? 0) < since) at++;
    while (at < length && (times[at] ?? 0) < until) {
      const start = floorTo(times[at] ?? 0, stepMs);
      let count = 0;
      let sum = 0;
      let low = Number.POSITIVE_INFINITY;
      let high = Number.NEGATIVE_INFINITY;
      for (; at < length && (times[at] ?? 0) < start + stepMs; at++) {
        count += counts[at] ?? 0;
        sum += sums[at] ?? 0;
        if ((lows[at] ?? 0) < low) low = lows[at] ?? 0;
        if ((highs[at] ?? 0) > high) high = highs[at] ?? 0;
      }
      this.push(start, count, low, high, sum);
    }
    return this;
  }

  /** Becomes `finer`, in longer steps. */
  coarsen(finer: Cells, stepMs: number, since = Number.NEGATIVE_INFINITY, until = Number.POSITIVE_INFINITY): this {
    this.length = 0;
    return this.addCells(finer, stepMs, since, until);
  }

  /**
   * Puts the cells in order of time. Two for the same step are two accounts of it, which may share samples: the one
   * with more samples gives the mean. So nothing is counted twice, however often it arrives or is rolled up.
   */
  reconcile(): this {
    const { times, counts, lows, highs, sums } = this;
    const order = orderOf(times, this.length);
    if (!order) return this;
    const kept: number[] = [];
    for (const place of order) {
      const first = kept.at(-1) ?? -1;
      if (times[first] !== times[place]) {
        kept.push(place);
        continue;
      }
      lows[first] = Math.min(lows[first] ?? 0, lows[place] ?? 0);
      highs[first] = Math.max(highs[first] ?? 0, highs[place] ?? 0);
      if ((counts[place] ?? 0) <= (counts[first] ?? 0)) continue;
      counts[first] = counts[place] ?? 0;
      sums[first] = sums[place] ?? 0;
    }
    for (const column of [times, counts, lows, highs, sums]) reorder(column, kept);
    this.length = kept.length;
    return this;
  }

  private push(time: number, count: number, low: number, high: number, sum: number): void {
    const at = this.extend(1);
    this.times[at] = time;
    this.counts[at] = count;
    this.lows[at] = low;
    this.highs[at] = high;
    this.sums[at] = sum;
  }
}
