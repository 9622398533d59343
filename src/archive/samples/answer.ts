// The answer to a query, as it is put together series by series.

import { InputError } from "../../base/errors.ts";
import { ALL_NODES } from "../../contracts/metrics.ts";
import type { Cells } from "./cells.ts";
import { NodeJoin } from "./node-join.ts";
import type { Points } from "./points.ts";
import type { SampleQuery, SampleSeries } from "./sample-query.ts";
import { ceilTo, floorTo } from "./tiers.ts";

const MAX_POINTS = 5_000_000;
/** A step of a join takes the memory of this many points. */
const JOIN_WEIGHT = 2;

export class Answer {
  private readonly ofNodes: SampleSeries[] = [];
  private readonly joins = new Map<string, NodeJoin>();
  private size = 0;

  /** The query has the step and the times that are used. */
  constructor(private readonly query: SampleQuery) {}

  addPoints(node: string, metric: string, { times, values, length }: Points): void {
    if (length === 0) return;
    this.grow(length);
    this.ofNodes.push({ node, metric, times: times.slice(0, length), values: values.slice(0, length) });
  }

  /** `joined` marks the steps for which a stored join has already counted this node. */
  addCells(node: string, metric: string, cells: Cells, joined?: Uint8Array): void {
    const { statistic = "mean", across, range } = this.query;
    const { length } = cells;
    if (length === 0) return;
    if (across) {
      this.joinOf(metric).addNode(cells, statistic, joined);
      return;
    }
    this.grow(length);
    const values = new Float64Array(length);
    for (let at = 0; at < length; at++) values[at] = cells.statistic(statistic, at);
    const ranges = range ? { lows: cells.lows.slice(0, length), highs: cells.highs.slice(0, length) } : {};
    this.ofNodes.push({ node, metric, times: cells.times.slice(0, length), values, ...ranges });
  }

  joinOf(metric: string): NodeJoin {
    const known = this.joins.get(metric);
    if (known) return known;
    const { since, until, stepMs = 1 } = this.query;
    const [start, end] = [floorTo(since, stepMs), ceilTo(until, stepMs)];
    this.grow((JOIN_WEIGHT * (end - start)) / stepMs);
    const join = new NodeJoin(start, end, stepMs);
    this.joins.set(metric, join);
    return join;
  }

  /** By metric, then in the order of the nodes that `compare` gives. */
  series(compare: (a: string, b: string) => number): SampleSeries[] {
    const { across = "mean", range } = this.query;
    const joined = [...this.joins].map(([metric, join]) => {
      const { times, values, lows, highs } = join.result(across);
      return { node: ALL_NODES, metric, times, values, ...(range ? { lows, highs } : {}) };
    });
    const all = [...this.ofNodes, ...joined.filter(({ times }) => times.length > 0)];
    return all.sort((a, b) => (a.metric === b.metric ? compare(a.node, b.node) : compare(a.metric, b.metric)));
  }

  private grow(points: number): void {
    this.size += points;
    if (this.size > MAX_POINTS) throw tooLarge(`the answer would have more than ${MAX_POINTS} points`);
  }
}

export function tooLarge(what: string): InputError {
  return new InputError(`${what}; ask for fewer nodes or series, a shorter time, or a longer step such as 5m or 1h`);
}
