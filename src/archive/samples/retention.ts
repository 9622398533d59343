// How far back each resolution reaches, and the deletion of what lies beyond.

import { setImmediate } from "node:timers/promises";
import type { Clock } from "../../base/clock.ts";
import type { ArchiveSettings } from "./settings.ts";
import { DAY_MS, floorTo, HOUR_MS, LEVELS, type Level, RAW } from "./tiers.ts";
import type { Windows } from "./windows.ts";

const LONG_PAUSE_MS = 2 * DAY_MS;

export class Retention {
  private clockOffset: number;
  private doubtedUntil = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly windows: Windows,
    private readonly clock: Clock,
    private readonly settings: () => ArchiveSettings,
  ) {
    this.clockOffset = clock.now() - clock.monotonic();
  }

  /** Everything from this time on is kept. */
  horizon({ resolution }: Level): number {
    return floorTo(Math.max(this.clock.now() - this.settings().keep[resolution], 0), HOUR_MS);
  }

  /** At a start, a clock that was set ahead meanwhile looks like a long pause. */
  async doubtAfterPause(): Promise<void> {
    const newest = await this.windows.newestStart([RAW.young, RAW.old]);
    if (newest === undefined || this.clock.now() - newest <= LONG_PAUSE_MS) return;
    this.doubtedUntil = this.clock.monotonic() + DAY_MS;
  }

  async expire(): Promise<void> {
    if (!this.settings().enabled || this.isClockInDoubt()) return;
    for (const level of LEVELS) {
      // What has not been rolled up stays until it has.
      for (const tier of level === RAW ? [level.old] : [level.young, level.old]) {
        const before = floorTo(this.horizon(level), tier.spanMs);
        while (before > 0 && (await this.windows.deleteSome(tier, before))) await setImmediate();
      }
    }
  }

  /** A clock that is set years ahead by mistake would wipe the archive. It has a day to be set back. */
  private isClockInDoubt(): boolean {
    const monotonic = this.clock.monotonic();
    const offset = this.clock.now() - monotonic;
    if (offset - this.clockOffset > DAY_MS) this.doubtedUntil = monotonic + DAY_MS;
    this.clockOffset = offset;
    return monotonic < this.doubtedUntil;
  }
}
