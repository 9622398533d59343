// The samples of one series, gathered from wherever they lie.

import { orderOf, reorder, withRoom } from "./scratch.ts";

/** Adds part of a series. */
export type Piece<Series> = (series: Series) => void;

export class Points {
  length = 0;
  times: Float64Array = new Float64Array(0);
  values: Float64Array = new Float64Array(0);

  /** Makes room for more, and gives the place of the first. */
  extend(count: number): number {
    this.length += count;
    this.times = withRoom(this.times, this.length);
    this.values = withRoom(this.values, this.length);
    return this.length - count;
  }

  /** In order of time. Of two samples with the same time, the first stays. */
  gather(pieces: readonly Piece<Points>[]): this {
    this.length = 0;
    for (const piece of pieces) piece(this);
    const { times, values } = this;
    const order = orderOf(times, this.length)?.filter((place, at, all) => times[place] !== times[all[at - 1] ?? -1]);
    if (order) {
      reorder(times, order);
      reorder(values, order);
      this.length = order.length;
    }
    return this;
  }

  keepWithin(since: number, until: number): this {
    const { times, values } = this;
    let from = 0;
    while (this.length > 0 && (times[this.length - 1] ?? 0) >= until) this.length--;
    while (from < this.length && (times[from] ?? 0) < since) from++;
    if (from > 0) for (const column of [times, values]) column.copyWithin(0, from, this.length);
    this.length -= from;
    return this;
  }
}
