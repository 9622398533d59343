import type { Clock } from "../../src/base/clock.ts";

/** A clock that moves only when told to. */
export class ManualClock implements Clock {
  private elapsed = 0;
  private timers = new Set<{ due: number; callback: () => void }>();

  constructor(private wallOffset = Date.UTC(2030, 0, 1)) {}

  now = () => this.wallOffset + this.elapsed;
  monotonic = () => this.elapsed;

  after(ms: number, callback: () => void) {
    const timer = { due: this.elapsed + ms, callback };
    this.timers.add(timer);
    return { cancel: () => void this.timers.delete(timer) };
  }

  /** Fires the timers that fall due, letting promises settle after each. */
  async advance(ms: number) {
    const end = this.elapsed + ms;
    for (;;) {
      await new Promise(setImmediate);
      const [next] = [...this.timers].filter((timer) => timer.due <= end).sort((a, b) => a.due - b.due);
      if (!next) break;
      this.timers.delete(next);
      this.elapsed = Math.max(this.elapsed, next.due);
      next.callback();
    }
    this.elapsed = end;
  }

  /** Sets the wall clock forward or back, as NTP or a person would. */
  stepWall(ms: number) {
    this.wallOffset += ms;
  }
}
