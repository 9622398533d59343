import type { Clock } from "../../src/base/clock.ts";

/** Statements that are out to PostgreSQL. SQLite answers at once, and a step of the clock waits for both alike. */
export const statementsUnderWay = new Set<Promise<unknown>>();

export async function settle() {
  await new Promise(setImmediate);
  while (statementsUnderWay.size > 0) {
    await Promise.allSettled(statementsUnderWay);
    await new Promise(setImmediate);
  }
}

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
      await settle();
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
