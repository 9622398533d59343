// Many nodes as one series. Each node that has samples in a step counts once, however many it has.

import type { Across, Statistic } from "../../contracts/metrics.ts";
import type { Cells } from "./cells.ts";

const ADDED = ["nodes", "total", "totalOfLows", "totalOfHighs"] as const;

export class NodeJoin {
  readonly nodes: Float64Array;
  /** Of the nodes' statistics. */
  private readonly total: Float64Array;
  private readonly least: Float64Array;
  private readonly greatest: Float64Array;
  /** Of their samples. */
  private readonly lows: Float64Array;
  private readonly highs: Float64Array;
  private readonly totalOfLows: Float64Array;
  private readonly totalOfHighs: Float64Array;

  /** `start` and `end` are multiples of the step. */
  constructor(
    readonly start: number,
    end: number,
    readonly stepMs: number,
  ) {
    const length = (end - start) / stepMs;
    const all = new Float64Array(8 * length);
    const column = (number: number): Float64Array => all.subarray(number * length, (number + 1) * length);
    this.nodes = column(0);
    this.total = column(1);
    this.least = column(2);
    this.greatest = column(3);
    this.lows = column(4);
    this.highs = column(5);
    this.totalOfLows = column(6);
    this.totalOfHighs = column(7);
  }

  /** Whether the stored columns, which were made with the mean, can give this. */
  static isStored(statistic: Statistic, across: Across): boolean {
    return statistic === across || across === "mean" || across === "sum";
  }

  storedColumns(): Float64Array[] {
    return [this.nodes, this.total, this.lows, this.highs, this.totalOfLows, this.totalOfHighs];
  }

  /** `skipped` marks steps to leave out. */
  addNode(cells: Cells, statistic: Statistic, skipped?: Uint8Array): void {
    const { nodes, total, totalOfLows, totalOfHighs } = this;
    for (let at = 0; at < cells.length; at++) {
      const step = (((cells.times[at] ?? 0) - this.start) / this.stepMs) | 0;
      if (skipped?.[step]) continue;
      const value = cells.statistic(statistic, at);
      const low = cells.lows[at] ?? 0;
      const high = cells.highs[at] ?? 0;
      this.widen(step, value, low, high);
      nodes[step] = (nodes[step] ?? 0) + 1;
      total[step] = (total[step] ?? 0) + value;
      totalOfLows[step] = (totalOfLows[step] ?? 0) + low;
      totalOfHighs[step] = (totalOfHighs[step] ?? 0) + high;
    }
  }

  /** Takes the steps that `taken` marks. */
  addStored(stored: NodeJoin, statistic: Statistic, taken: Uint8Array): void {
    const shift = (stored.start - this.start) / this.stepMs;
    const totals = { mean: stored.total, min: stored.totalOfLows, max: stored.totalOfHighs };
    stored.total.set(totals[statistic]);
    for (const [at, count] of stored.nodes.entries()) {
      const step = at + shift;
      if (count === 0 || !taken[step]) continue;
      const low = stored.lows[at] ?? 0;
      const high = stored.highs[at] ?? 0;
      this.widen(step, statistic === "min" ? low : high, low, high);
      for (const column of ADDED) this[column][step] = (this[column][step] ?? 0) + (stored[column][at] ?? 0);
    }
  }

  /** The range of a sum is the sum of the ranges. */
  result(across: Across): Record<"times" | "values" | "lows" | "highs", Float64Array> {
    const steps = [...this.nodes.keys()].filter((step) => this.nodes[step] !== 0);
    const pick = (column: Float64Array): Float64Array => new Float64Array(steps.map((step) => column[step] ?? 0));
    const means = this.total.map((total, step) => total / (this.nodes[step] ?? 1));
    return {
      times: new Float64Array(steps.map((step) => this.start + step * this.stepMs)),
      values: pick({ mean: means, sum: this.total, min: this.least, max: this.greatest }[across]),
      lows: pick(across === "sum" ? this.totalOfLows : this.lows),
      highs: pick(across === "sum" ? this.totalOfHighs : this.highs),
    };
  }

  private widen(step: number, value: number, low: number, high: number): void {
    const { least, greatest, lows, highs } = this;
    const isFirst = this.nodes[step] === 0;
    if (isFirst || value < (least[step] ?? 0)) least[step] = value;
    if (isFirst || value > (greatest[step] ?? 0)) greatest[step] = value;
    if (isFirst || low < (lows[step] ?? 0)) lows[step] = low;
    if (isFirst || high > (highs[step] ?? 0)) highs[step] = high;
  }
}
