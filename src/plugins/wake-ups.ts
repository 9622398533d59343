// Wake-ups between rounds: for plugins that are faster than a round, and for effectors that wait for one.

import { type Clock, onBoundaries, type Timer } from "../base/clock.ts";

// An order that has waited longer may rest on what is no longer true.
const LONGEST_WAIT_MS = 60_000;

export class WakeUps {
  private readonly ticking = new Map<number, Timer>();
  private readonly waits = new Set<() => void>();

  constructor(
    private readonly clock: Clock,
    private readonly wake: (boundary: number, everyMs: number) => void,
  ) {}

  /** Wakes on the multiples of these, and of no others. */
  keep(paces: ReadonlySet<number>): void {
    for (const [everyMs, timer] of this.ticking) {
      if (paces.has(everyMs)) continue;
      timer.cancel();
      this.ticking.delete(everyMs);
    }
    for (const everyMs of paces) {
      if (this.ticking.has(everyMs)) continue;
      const timer = onBoundaries(this.clock, everyMs, (boundary) => this.wake(boundary, everyMs));
      this.ticking.set(everyMs, timer);
    }
  }

  /** Waits for the next round, unless that would use more than half of `withinMs`. Gives the time that it waited. */
  async untilRound(roundMs: number, withinMs: number): Promise<number> {
    const waitMs = roundMs - (this.clock.now() % roundMs);
    if (!(waitMs <= Math.min(withinMs / 2, LONGEST_WAIT_MS))) return 0;
    await this.pause(waitMs);
    return waitMs;
  }

  /** Ends early at `close`. */
  pause(ms: number): Promise<void> {
    return new Promise((resolve) => {
      const end = (): void => {
        timer.cancel();
        this.waits.delete(end);
        resolve();
      };
      const timer = this.clock.after(ms, end);
      this.waits.add(end);
    });
  }

  close(): void {
    this.keep(new Set());
    for (const end of this.waits) end();
  }
}
