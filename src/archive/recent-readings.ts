// The last rounds of every series, in memory, for live charts.

import type { Series } from "../contracts/api.ts";
import { type Envelope, HEAD } from "../contracts/envelope.ts";
import { METRIC, type Readings } from "../contracts/readings.ts";
import type { Round } from "./round.ts";

const KEPT_ROUNDS = 360;
const MAX_SERIES_A_NODE = 2000;
const MAX_LATEST_A_NODE = 10_000;
const MAX_GROUPS_A_NODE = 200;
const SHORTEST_LIFETIME_MS = 600_000;
const LONGEST_LIFETIME_MS = 3 * 3_600_000;

export type ReadingsListener = (node: string, time: number, values: Record<string, number>) => void;

/** One sensor's series on one node. They share their times; NaN marks a round in which a series was absent. */
class Group {
  readonly times = new Float64Array(KEPT_ROUNDS).fill(Number.NaN);
  readonly series = new Map<string, Float64Array>();
  latest: Record<string, number> = {};
  latestCount = 0;
  latestTime = Number.NEGATIVE_INFINITY;
  /** What a slow sensor says of its pace. That of others is known only from the gaps. */
  everyMs = 0;
  private longestGapMs: number | undefined;
  private slot = -1;

  /** `room`: how many more series the node may have. */
  add(time: number, values: Record<string, number>, room: number): void {
    this.slot = (this.slot + 1) % KEPT_ROUNDS;
    this.times[this.slot] = time;
    for (const [name, ring] of this.series) {
      ring[this.slot] = values[name] ?? Number.NaN;
      if (this.slot === 0 && ring.every(Number.isNaN)) this.series.delete(name);
    }
    const added = Object.entries(values).filter(([name]) => !this.series.has(name));
    for (const [name, value] of added.slice(0, Math.max(room, 0))) {
      const ring = new Float64Array(KEPT_ROUNDS).fill(Number.NaN);
      ring[this.slot] = value;
      this.series.set(name, ring);
    }
  }

  setLatest(time: number, values: Record<string, number>, count: number): void {
    const gapMs = time - this.latestTime;
    if (gapMs > 0 && Number.isFinite(gapMs)) this.longestGapMs = Math.max(this.longestGapMs ?? 0, gapMs);
    this.latest = values;
    this.latestCount = count;
    this.latestTime = time;
  }

  /** False once its sensor has fallen silent while others on the node, as of `newest`, go on. */
  isCurrent(newest: number): boolean {
    const lifetimeMs = Math.min(3 * (this.longestGapMs ?? LONGEST_LIFETIME_MS), LONGEST_LIFETIME_MS);
    return newest - this.latestTime <= Math.max(lifetimeMs, 2 * this.everyMs, SHORTEST_LIFETIME_MS);
  }

  /** In order of time, which for replayed rounds is not the order of arrival. */
  points(ring: Float64Array): Series["points"] {
    const byTime = new Map<number, number>();
    for (const [slot, value] of ring.entries()) {
      if (!Number.isNaN(value)) byTime.set(this.times[slot] ?? 0, value);
    }
    return [...byTime].sort(([a], [b]) => a - b).map(([time, value]) => [new Date(time).toISOString(), value]);
  }
}

type Taken = Pick<Envelope<Readings>, "type" | "sender" | "time" | "payload" | "replayed">;

export class RecentReadings {
  private readonly nodes = new Map<string, Map<string, Group>>();
  private readonly listeners = new Set<ReadingsListener>();

  private readonly roundListeners: ((round: Round) => void)[] = [];

  /** Hears every round, replayed ones too, for as long as the head runs. */
  onRound(listener: (round: Round) => void): void {
    this.roundListeners.push(listener);
  }

  /** Hears live readings. Call the result to stop. */
  listen(listener: ReadingsListener): () => void {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }

  /** `news` goes to the keepers of history in its place, where it repeats older samples, as another monitor's does. */
  take({ type, sender, time, payload, replayed }: Taken, news?: readonly Round[]): void {
    const node = sender === HEAD ? (payload.node ?? HEAD) : sender;
    const name = type.slice(METRIC.name.length + 1);
    const groups = this.nodes.get(node) ?? new Map<string, Group>();
    this.nodes.set(node, groups);
    if (!groups.has(name) && groups.size >= MAX_GROUPS_A_NODE) return;
    const group = groups.get(name) ?? new Group();
    groups.set(name, group);

    let room = MAX_SERIES_A_NODE;
    let roomForLatest = MAX_LATEST_A_NODE + group.latestCount;
    for (const { series, latestCount } of groups.values()) {
      room -= series.size;
      roomForLatest -= latestCount;
    }
    const entries = flatten(name, payload).slice(0, roomForLatest);
    const values = Object.fromEntries(entries);
    group.add(time, values, room);
    const names = entries.map(([series]) => series);
    const round = {
      node,
      group: name,
      time,
      names,
      values: Object.values(values),
      replayed,
      everyMs: payload.everyMs ?? 0,
    };
    for (const listener of this.roundListeners) {
      if (news) for (const one of news) listener(one);
      else listener(round);
    }
    // A slow sensor's newest round may well have come from the spool.
    if (!replayed || time > group.latestTime) {
      group.setLatest(time, values, entries.length);
      group.everyMs = payload.everyMs ?? 0;
    }
    if (replayed) return;
    for (const listener of this.listeners) listener(node, time, values);
  }

  latest(node: string): Record<string, number> {
    const groups = [...(this.nodes.get(node)?.values() ?? [])];
    const newest = Math.max(...groups.map(({ latestTime }) => latestTime));
    const current = groups.filter((group) => group.isCurrent(newest));
    return Object.fromEntries(current.flatMap((group) => Object.entries(group.latest)));
  }

  /** The latest values of one group. */
  ofGroup(node: string, group: string): Readonly<Record<string, number>> | undefined {
    return this.nodes.get(node)?.get(group)?.latest;
  }

  value(node: string, group: string, name: string): number | undefined {
    return this.nodes.get(node)?.get(group)?.latest[`${group}.${name}`];
  }

  /** A name selects a group, a metric with all its instances, or one series. No names select everything. */
  history(node: string, names: readonly string[]): Series[] {
    const selects = (metric: string, name: string): boolean =>
      metric === name || metric.startsWith(`${name}.`) || metric.startsWith(`${name}{`);
    return [...(this.nodes.get(node)?.values() ?? [])].flatMap((group) =>
      [...group.series]
        .filter(([metric]) => names.length === 0 || names.some((name) => selects(metric, name)))
        .map(([metric, ring]) => ({ node, metric, points: group.points(ring) })),
    );
  }

  forget(node: string): void {
    this.nodes.delete(node);
  }
}

function flatten(group: string, { values = {}, instances = {} }: Readings): [string, number][] {
  const flat: [string, number][] = [];
  for (const [name, value] of Object.entries(values)) flat.push([`${group}.${name}`, value]);
  for (const [instance, ofInstance] of Object.entries(instances)) {
    for (const [name, value] of Object.entries(ofInstance)) flat.push([`${group}.${name}{${instance}}`, value]);
  }
  return flat;
}
