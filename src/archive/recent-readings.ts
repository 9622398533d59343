// The latest value of every series, in memory. Each message of readings passes through here, and leaves as a Round.

import { Memo } from "../base/memo.ts";
import { type Envelope, HEAD } from "../contracts/envelope.ts";
import { METRIC, type Readings } from "../contracts/readings.ts";
import type { Round } from "./round.ts";
import { SeriesList } from "./series-list.ts";

const MAX_SERIES_A_NODE = 10_000;
const MAX_GROUPS_A_NODE = 200;
const SHORTEST_LIFETIME_MS = 600_000;
const LONGEST_LIFETIME_MS = 3 * 3_600_000;

export type ReadingsListener = (node: string, time: number, values: Record<string, number>) => void;
export type ReadingsFilter = (node: string, group: string) => boolean;

type Taken = Pick<Envelope<Readings>, "type" | "sender" | "time" | "payload" | "replayed">;

export interface HeardSensor {
  readonly group: string;
  readonly latestTime: number;
  /** Between its rounds, as far as is known; else 0. */
  readonly paceMs: number;
}

/** The latest round of one sensor on one node. */
class Group {
  list: SeriesList | undefined;
  time = Number.NEGATIVE_INFINITY;
  /** What a slow sensor says of its pace. That of others is known only from the gaps. */
  everyMs = 0;
  private values = new Float64Array(0);
  private longestGapMs = 0;
  private lastGapMs = 0;

  constructor(readonly name: string) {}

  get count(): number {
    return this.values.length;
  }

  get paceMs(): number {
    return this.everyMs || this.lastGapMs;
  }

  setLatest(list: SeriesList, { time, values, everyMs }: Round): void {
    const gapMs = time - this.time;
    if (gapMs > 0 && Number.isFinite(gapMs)) this.lastGapMs = gapMs;
    this.longestGapMs = Math.max(this.longestGapMs, this.lastGapMs);
    // Copied, so that nothing of a message lives long enough to burden the garbage collector.
    if (this.values.length !== values.length) this.values = new Float64Array(values.length);
    for (let position = 0; position < values.length; position++) this.values[position] = values[position] as number;
    this.list = list;
    this.time = time;
    this.everyMs = everyMs;
  }

  /** False once its sensor has fallen silent while others on the node, as of `newest`, go on. */
  isCurrent(newest: number): boolean {
    const lifetimeMs = Math.min(3 * (this.longestGapMs || LONGEST_LIFETIME_MS), LONGEST_LIFETIME_MS);
    return newest - this.time <= Math.max(lifetimeMs, 2 * this.everyMs, SHORTEST_LIFETIME_MS);
  }

  byName(): Record<string, number> {
    return this.list?.byName(this.values) ?? {};
  }

  value(series: string): number | undefined {
    const position = this.list?.positionOf(series);
    return position === undefined ? undefined : this.values[position];
  }
}

export class RecentReadings {
  private readonly nodes = new Map<string, Map<string, Group>>();
  private readonly groupNames = new Memo((type) => type.slice(METRIC.name.length + 1));
  private listeners: readonly { readonly hear: ReadingsListener; readonly wants: ReadingsFilter }[] = [];
  private readonly roundListeners: ((round: Round) => void)[] = [];

  /** Hears every round, replayed ones too, for as long as the head runs. */
  onRound(listener: (round: Round) => void): void {
    this.roundListeners.push(listener);
  }

  /** Hears the live readings that it `wants`; each costs an object. Call the result to stop. */
  listen(hear: ReadingsListener, wants: ReadingsFilter = () => true): () => void {
    const listener = { hear, wants };
    this.listeners = [...this.listeners, listener];
    return () => {
      this.listeners = this.listeners.filter((other) => other !== listener);
    };
  }

  /** `news` goes to the keepers of history in its place, where it repeats older samples, as another monitor's does. */
  take({ type, sender, time, payload, replayed }: Taken, news?: readonly Round[]): void {
    const node = sender === HEAD ? (payload.node ?? HEAD) : sender;
    const group = this.groupFor(node, this.groupNames.of(type));
    if (!group) return;
    let { list } = group;
    let values = list?.valuesOf(payload);
    if (!list || !values) ({ list, values } = SeriesList.read(group.name, payload, this.roomFor(node, group)));

    const round = { node, group: group.name, time, names: list.names, values, replayed, everyMs: payload.everyMs ?? 0 };
    for (const one of news ?? [round]) for (const listener of this.roundListeners) listener(one);
    // A slow sensor's newest round may well have come from the spool.
    if (!replayed || time > group.time) group.setLatest(list, round);
    if (replayed) return;
    for (const { hear, wants } of this.listeners) {
      if (wants(node, group.name)) hear(node, time, list.byName(values));
    }
  }

  latest(node: string): Record<string, number> {
    const groups = this.groupsOf(node);
    const newest = Math.max(...groups.map(({ time }) => time));
    return Object.assign({}, ...groups.filter((group) => group.isCurrent(newest)).map((group) => group.byName()));
  }

  /** The latest values of one group. */
  ofGroup(node: string, group: string): Readonly<Record<string, number>> | undefined {
    return this.nodes.get(node)?.get(group)?.byName();
  }

  /** The same, unless that sensor has fallen silent. */
  currentOf(node: string, group: string): Readonly<Record<string, number>> | undefined {
    const found = this.nodes.get(node)?.get(group);
    const newest = Math.max(...this.groupsOf(node).map(({ time }) => time));
    return found?.isCurrent(newest) ? found.byName() : undefined;
  }

  value(node: string, group: string, name: string): number | undefined {
    return this.nodes.get(node)?.get(group)?.value(`${group}.${name}`);
  }

  sensorsOf(node: string): HeardSensor[] {
    return this.groupsOf(node).map(({ name, time, paceMs }) => ({ group: name, latestTime: time, paceMs }));
  }

  forget(node: string): void {
    this.nodes.delete(node);
  }

  private groupsOf(node: string): Group[] {
    return [...(this.nodes.get(node)?.values() ?? [])];
  }

  /** Undefined if it is new, and the node has too many. */
  private groupFor(node: string, name: string): Group | undefined {
    const known = this.nodes.get(node)?.get(name);
    if (known) return known;
    const groups = this.nodes.get(node) ?? new Map<string, Group>();
    if (groups.size >= MAX_GROUPS_A_NODE) return undefined;
    const group = new Group(name);
    this.nodes.set(node, groups.set(name, group));
    return group;
  }

  private roomFor(node: string, group: Group): number {
    return this.groupsOf(node).reduce((room, { count }) => room - count, MAX_SERIES_A_NODE + group.count);
  }
}
