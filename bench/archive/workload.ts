// Every node's values, a round at a time, and the right answers to the queries. The same seed gives the same values.

import { Random } from "../../src/base/random.ts";
import { mean } from "../support/benchmark.ts";
import { QUERIED, SERIES } from "./series.ts";

export const ROUND_MS = 10_000;
export const MINUTE_MS = 60_000;
export const HOUR_MS = 3_600_000;

export interface Shape {
  readonly nodes: number;
  readonly rounds: number;
  /** Of the first round; a full hour. */
  readonly start: number;
  /** Each node stamps a round up to half a second late, loses one in a hundred, and now and then is away. */
  readonly ragged: boolean;
}

export interface Report {
  readonly node: number;
  readonly time: number;
  /** In the order of SERIES. Good until the next round. */
  readonly values: Float64Array;
}

export type Point = readonly [time: number, value: number];

export const nodeName = (node: number): string => `n${node}`;

const KINDS_END = { zero: 20, constant: 35, steady: 50, bursty: 65, stepping: 75 };
const PAGE = 4096;

export class Workload {
  samples = 0;
  readonly queriedNode: number;
  private round = 0;
  private readonly random = new Random(1);
  private readonly mishaps = new Random(2);
  private readonly values: Float64Array;
  /** A counter's pace; a noisy gauge's level, and where it stands before rounding. */
  private readonly aims: Float64Array;
  private readonly unrounded: Float64Array;
  private readonly awayUntil: number[] = [];
  /** For each node, the queried series. */
  private readonly queried: Point[][];

  constructor(readonly shape: Shape) {
    const count = shape.nodes * SERIES.length;
    this.values = new Float64Array(count);
    this.aims = new Float64Array(count);
    this.unrounded = new Float64Array(count);
    for (let index = 0; index < count; index++) this.begin(index, index % SERIES.length);
    this.queried = Array.from({ length: shape.nodes }, () => []);
    this.queriedNode = 42 % shape.nodes;
  }

  nextRound(): Report[] {
    const { nodes, start, ragged } = this.shape;
    for (let index = 0; index < this.values.length; index++) this.advance(index, index % SERIES.length);
    const reports: Report[] = [];
    for (let node = 0; node < nodes; node++) {
      if (ragged && this.isLost(node)) continue;
      const time = start + this.round * ROUND_MS + (ragged ? this.mishaps.between(0, 499) : 0);
      const values = this.values.subarray(node * SERIES.length, (node + 1) * SERIES.length);
      reports.push({ node, time, values });
      this.queried[node]?.push([time, values[QUERIED.position] as number]);
    }
    this.round += 1;
    this.samples += reports.length * SERIES.length;
    return reports;
  }

  oneSeries(): readonly Point[] {
    return this.queried[this.queriedNode] ?? [];
  }

  /** For each minute, the mean of the nodes' means. */
  meanByMinute(): Point[] {
    const means = this.queried.flatMap((points) => meansByMinute(points));
    return meansByMinute(means).sort(([a], [b]) => a - b);
  }

  private begin(index: number, position: number): void {
    const { random, values, aims } = this;
    if (position < KINDS_END.constant) {
      values[index] = position < KINDS_END.zero ? 0 : 2 ** (position + 3);
    } else if (position < KINDS_END.bursty) {
      values[index] = Math.floor(random.next() * 1e10);
      aims[index] = 10 ** (2 + (position % 5)) * (0.5 + random.next());
    } else if (position < KINDS_END.stepping) {
      values[index] = Math.floor(random.next() * 6e7) * PAGE;
    } else {
      aims[index] = this.newLevel();
      this.unrounded[index] = aims[index];
    }
  }

  private advance(index: number, position: number): void {
    if (position < KINDS_END.constant) return;
    const { random, values, aims, unrounded } = this;
    const value = values[index] as number;
    const pace = aims[index] as number;
    if (position < KINDS_END.steady) {
      values[index] = value + Math.round(pace * (1 + 0.02 * this.noise()));
    } else if (position < KINDS_END.bursty) {
      if (random.next() < 0.3) values[index] = value + Math.round(-Math.log(1 - random.next()) * pace);
    } else if (position < KINDS_END.stepping) {
      if (random.next() < 0.2) values[index] = Math.abs(value + Math.round(this.noise() * 500) * PAGE);
    } else {
      if (random.next() < 0.003) aims[index] = this.newLevel();
      const before = unrounded[index] as number;
      const pull = 0.2 * ((aims[index] as number) - before);
      unrounded[index] = before + (pull + this.noise() * (0.1 + (position % 5) * 0.4));
      values[index] = Math.round(unrounded[index] * 100) / 100;
    }
  }

  private newLevel(): number {
    return 20 + this.random.next() * 60;
  }

  private noise(): number {
    return (this.random.next() + this.random.next() + this.random.next() - 1.5) * 2;
  }

  private isLost(node: number): boolean {
    const { mishaps, round, awayUntil } = this;
    if (mishaps.next() < 0.002) awayUntil[node] = round + mishaps.between(3, 30);
    return round < (awayUntil[node] ?? 0) || mishaps.next() < 0.01;
  }
}

function meansByMinute(points: readonly Point[]): Point[] {
  const minutes = new Map<number, number[]>();
  for (const [time, value] of points) {
    const minute = time - (time % MINUTE_MS);
    const values = minutes.get(minute) ?? [];
    minutes.set(minute, values);
    values.push(value);
  }
  return [...minutes].map(([minute, values]) => [minute, mean(values)]);
}
