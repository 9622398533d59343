// When this machine has slept, as a laptop does. Linux stops the monotonic clock meanwhile and macOS does not, so a
// nap is known only by a gap in the wall clock between two looks. A stopped process or a stepped clock counts too.

import type { Clock, Timer } from "./clock.ts";

const LOOK_EVERY_MS = 10_000;
const SHORTEST_NAP_MS = 60_000;
const MOST_KEPT = 1000;

export class Naps {
  private naps: { readonly from: number; readonly to: number }[] = [];
  private lookedAt: number;
  private timer: Timer | undefined;

  constructor(private readonly clock: Clock) {
    this.lookedAt = clock.now();
    this.keepLooking();
  }

  /** How much of the time since then was slept away. */
  sleptSince(time: number): number {
    // On waking, any timer may fire before this one's.
    this.look();
    return this.naps.reduce((sum, { from, to }) => sum + Math.max(0, to - Math.max(from, time)), 0);
  }

  close(): void {
    this.timer?.cancel();
  }

  private keepLooking(): void {
    this.look();
    this.timer = this.clock.after(LOOK_EVERY_MS, () => this.keepLooking());
  }

  private look(): void {
    const [from, to] = [this.lookedAt, this.clock.now()];
    this.lookedAt = to;
    if (to - from >= SHORTEST_NAP_MS) this.naps = [...this.naps, { from, to }].slice(-MOST_KEPT);
  }
}
