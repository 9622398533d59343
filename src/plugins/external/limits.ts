// What an external plugin may use. docs/plugin-limits.md states each of these.

import type { Clock } from "../../base/clock.ts";

export interface Rate {
  readonly burst: number;
  readonly perSecond: number;
}

export interface Limits {
  readonly messages: Rate;
  readonly events: Rate;
  readonly outputBytes: Rate;
  readonly errorBytes: Rate;
  /** Distinct, within `COUNTED_FOR_MS`. Each subject of a check counts as a series. */
  readonly series: number;
  readonly types: number;
  readonly facts: number;
  readonly unreadBytes: number;
  /** Resident, over all of its processes. */
  readonly memoryBytes: number;
  /** Of one core, between two inspections. */
  readonly cpuShare: number;
  readonly processes: number;
}

const KIB = 1024;
const MIB = 1024 * KIB;

export const MAX_LINE_BYTES = 256 * KIB;
export const COUNTED_FOR_MS = 600_000;
export const START_DEADLINE_MS = 30_000;
export const DEFAULT_DEADLINE_MS = 30_000;
export const EXIT_GRACE_MS = 2000;
const INSPECT_EVERY_MS = 30_000;
/** The wait before each restart. The breakdown after the last disables the plugin. */
export const BACK_OFF_MS = [1000, 3000, 9000, 27_000];
/** A plugin that has worked for this long starts again from the first wait. */
export const FORGIVEN_AFTER_MS = 600_000;

export const NODE_LIMITS: Limits = {
  messages: { burst: 1000, perSecond: 100 },
  events: { burst: 100, perSecond: 0.1 },
  outputBytes: { burst: 4 * MIB, perSecond: 64 * KIB },
  errorBytes: { burst: MIB, perSecond: 16 * KIB },
  series: 500,
  types: 100,
  facts: 50,
  unreadBytes: 2 * MIB,
  memoryBytes: 512 * MIB,
  cpuShare: 0.5,
  processes: 64,
};

/** There one plugin hears of every node, and may speak of each. */
export const HEAD_LIMITS: Limits = {
  ...NODE_LIMITS,
  messages: { burst: 50_000, perSecond: 2000 },
  events: { burst: 2000, perSecond: 1 },
  outputBytes: { burst: 32 * MIB, perSecond: MIB },
  series: 100_000,
  unreadBytes: 64 * MIB,
  memoryBytes: 2048 * MIB,
  cpuShare: 1.5,
};

/** On the boundary of a round, so that the node is not woken in between, unless rounds are over a minute apart. */
export function inspectionPace(intervalMs: number): number {
  return Math.min(Math.ceil(INSPECT_EVERY_MS / intervalMs) * intervalMs, 2 * INSPECT_EVERY_MS);
}

/** A token bucket. */
export class Allowance {
  private left: number;
  private at: number;

  constructor(
    private readonly clock: Clock,
    readonly rate: Rate,
  ) {
    this.left = rate.burst;
    this.at = clock.monotonic();
  }

  take(amount = 1): boolean {
    const now = this.clock.monotonic();
    this.left = Math.min(this.rate.burst, this.left + ((now - this.at) / 1000) * this.rate.perSecond);
    this.at = now;
    if (amount > this.left) return false;
    this.left -= amount;
    return true;
  }

  describe(format: (amount: number) => string = String): string {
    return `the limit is ${format(this.rate.burst)} at once, then ${format(Math.round(this.rate.perSecond * 60))} a minute`;
  }
}
