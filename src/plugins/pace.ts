// When a plugin is due: at each wall-clock multiple of its pace, whenever it was started, so that nodes wake together.

import type { Tuning } from "../contracts/plugins.ts";
import type { Plugin } from "./plugin.ts";

interface Spurt {
  readonly everyMs: number;
  /** On the monotonic clock. */
  readonly until: number;
}

export class Pace {
  tuning: Tuning = {};
  /** By who asked, so that nobody cuts another's short. */
  private readonly spurts = new Map<string, Spurt>();
  private fastestMs: number | undefined;
  private lastTurn: number | undefined;
  private readonly own: { readonly everyMs?: number; readonly deadlineMs?: number };

  constructor(plugin: Plugin) {
    this.own = plugin.kind === "effector" ? {} : plugin;
  }

  tune(tuning: Tuning): void {
    // The last sample told its readers when to expect the next.
    if (tuning.everyMs !== this.tuning.everyMs || tuning.enabled !== this.tuning.enabled) this.lastTurn = undefined;
    this.tuning = tuning;
  }

  /** Without spurts. Undefined: each round. */
  get usualMs(): number | undefined {
    return this.tuning.everyMs ?? this.own.everyMs;
  }

  get deadlineMs(): number | undefined {
    const ownMs = this.own.deadlineMs;
    return ownMs === Infinity ? ownMs : (this.tuning.deadlineMs ?? ownMs);
  }

  /** Set while it runs faster than it was written to. */
  get maxAgeMs(): number | undefined {
    const ownMs = this.own.everyMs;
    if (ownMs === undefined) return undefined;
    const everyMs = this.everyMs(ownMs) ?? ownMs;
    return everyMs < ownMs ? everyMs / 2 : undefined;
  }

  /** Undefined: each round. A spurt never slows it down. */
  everyMs(roundMs: number): number | undefined {
    const { fastestMs, usualMs } = this;
    return fastestMs !== undefined && fastestMs < (usualMs ?? roundMs) ? fastestMs : usualMs;
  }

  /** Replaces what `asker` asked for before. */
  hasten(asker: string, everyMs: number, until: number): void {
    this.spurts.set(asker, { everyMs, until });
    this.expire(Number.NEGATIVE_INFINITY);
  }

  expire(now: number): void {
    if (this.spurts.size === 0) return;
    for (const [asker, { until }] of this.spurts) if (until <= now) this.spurts.delete(asker);
    const paces = [...this.spurts.values()].map(({ everyMs }) => everyMs);
    this.fastestMs = paces.length === 0 ? undefined : Math.min(...paces);
  }

  /** Whether it is due at `time`; if so, it is not due again before the next multiple. */
  takeTurn(time: number, roundMs: number, isRound: boolean): boolean {
    const everyMs = this.everyMs(roundMs);
    // Only what is faster than a round is worth a wake-up between two.
    if (!isRound && (everyMs ?? roundMs) >= roundMs) return false;
    const { lastTurn } = this;
    if (everyMs !== undefined && lastTurn !== undefined && inSameSpan(time, lastTurn, everyMs)) return false;
    this.lastTurn = time;
    return true;
  }
}

export function inSameSpan(a: number, b: number, spanMs: number): boolean {
  return Math.floor(a / spanMs) === Math.floor(b / spanMs);
}
