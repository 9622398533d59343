// The newest readings of each group, from any sensor. A sensor that has fallen silent has none.

import type { Clock } from "../base/clock.ts";
import { METRIC, type Readings } from "../contracts/readings.ts";

interface Entry {
  readings: Readings | undefined;
  at: number;
  lifetimeMs: number;
  /** Why the sensor gave nothing. */
  fault?: string;
}

// A sensor is silent once it has missed two messages, or one if it has said that it is slow, and this long has passed.
const SHORTEST_LIFETIME_MS = 600_000;

export const NO_READING = "there is no reading";

export class LatestReadings {
  private readonly groups = new Map<string, Entry>();

  constructor(private readonly clock: Clock) {}

  /** `type` lies below `metric`. */
  record(type: string, readings: Readings): void {
    const group = type.slice(METRIC.name.length + 1);
    const at = this.clock.monotonic();
    const gap = at - (this.groups.get(group)?.at ?? at);
    const lifetimeMs = readings.everyMs === undefined ? 3 * gap : 2 * readings.everyMs;
    this.groups.set(group, { readings, at, lifetimeMs: Math.max(lifetimeMs, SHORTEST_LIFETIME_MS) });
  }

  /** The group has no readings until its sensor next publishes. */
  drop(group: string, fault?: string): void {
    this.groups.set(group, { readings: undefined, at: this.clock.monotonic(), lifetimeMs: 0, fault });
  }

  get(group: string): Readings | undefined {
    const entry = this.groups.get(group);
    return entry !== undefined && this.clock.monotonic() - entry.at <= entry.lifetimeMs ? entry.readings : undefined;
  }

  /** When the group's readings were taken; undefined if it has none. */
  takenAt(group: string): number | undefined {
    return this.get(group) && this.groups.get(group)?.at;
  }

  /** Throws if there is none, which makes a check unknown. */
  value(group: string, name: string, instance?: string): number {
    const readings = this.get(group);
    const value = (instance === undefined ? readings?.values : readings?.instances?.[instance])?.[name];
    if (value !== undefined) return value;
    throw new Error(this.explainMissing(group, `${group}.${name}${instance === undefined ? "" : `{${instance}}`}`));
  }

  explainMissing(group: string, reading: string): string {
    const fault = this.groups.get(group)?.fault;
    return `${NO_READING} ${reading}${fault === undefined ? "" : `: ${fault}`}`;
  }

  names(): string[] {
    return [...this.groups.keys()];
  }
}
