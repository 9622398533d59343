// Rounds in memory. They lie in a few large arrays, since many small ones are slow to make.

import type { CataloguedNode } from "./catalogue.ts";
import type { Layout } from "./layout.ts";
import type { Points } from "./points.ts";

const SLAB_BITS = 15;
/** No round is wider, since no node may have so many series. */
const SLAB_LENGTH = 1 << SLAB_BITS;
const NO_SLAB = new Float64Array(0);
const MOST_ROWS_A_PAGE = 8;
export const NO_ROW = -1;

export const placeInSlab = (address: number): number => address & (SLAB_LENGTH - 1);

export class Slabs {
  /** How many numbers are in use. */
  length = 0;
  private readonly slabs: Float64Array[] = [];

  /** Gives the address of that many numbers in a row. */
  allot(count: number): number {
    const end = this.slabs.length * SLAB_LENGTH;
    if (this.length + count > end) {
      this.slabs.push(new Float64Array(SLAB_LENGTH));
      this.length = end;
    }
    this.length += count;
    return this.length - count;
  }

  at(address: number): Float64Array {
    return this.slabs[address >> SLAB_BITS] ?? NO_SLAB;
  }
}

/** One node's rounds with the same names, within one hour. A row holds a round's time, then its values. */
export class Segment {
  /** The addresses of its last two rows. */
  newest = NO_ROW;
  previous = NO_ROW;
  readonly width: number;
  private rowCount = 0;
  private pageEnd = 0;
  /** Rows lie side by side in pages, so that they are quick to read. These are their addresses. */
  private readonly pages: number[] = [];

  /** Segments are numbered from 0 in each open window. */
  constructor(
    readonly number: number,
    readonly node: CataloguedNode,
    readonly layout: Layout,
    readonly hour: number,
    readonly slabs: Slabs,
  ) {
    this.width = layout.names.length + 1;
  }

  add(time: number, values: ArrayLike<number>): void {
    const { width } = this;
    const { picks } = this.layout;
    this.previous = this.newest;
    this.newest += width;
    if (this.newest >= this.pageEnd) {
      const size = this.rowsOfPageAfter(this.rowCount) * width;
      this.newest = this.slabs.allot(size);
      this.pageEnd = this.newest + size;
      this.pages.push(this.newest);
    }
    this.rowCount++;
    const slab = this.slabs.at(this.newest);
    const row = placeInSlab(this.newest);
    slab[row] = time;
    for (let at = 0; at < width - 1; at++) slab[row + 1 + at] = values[picks ? (picks[at] ?? 0) : at] ?? Number.NaN;
  }

  addColumnTo(points: Points, column: number): void {
    const { width } = this;
    const from = points.extend(this.rowCount);
    const { times, values } = points;
    let at = from;
    for (const page of this.pages) {
      const slab = this.slabs.at(page);
      const end = Math.min(at + this.rowsOfPageAfter(at - from), points.length);
      for (let row = placeInSlab(page); at < end; at++, row += width) {
        times[at] = slab[row] ?? 0;
        values[at] = slab[row + 1 + column] ?? 0;
      }
    }
  }

  /** Pages start small, since names that keep changing make many short segments. */
  private rowsOfPageAfter(rowCount: number): number {
    return Math.max(Math.min(rowCount, MOST_ROWS_A_PAGE, (SLAB_LENGTH / 8 / this.width) | 0), 1);
  }
}
