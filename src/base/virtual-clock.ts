// Time that passes as fast as the work allows, in the same order on every run.

import type { Clock, Timer } from "./clock.ts";

interface Alarm {
  readonly due: number;
  callback: (() => void) | undefined;
}

const START = Date.UTC(2030, 0, 1);

export class VirtualClock implements Clock {
  private elapsed = 0;
  /** The next one last. */
  private readonly alarms: Alarm[] = [];
  private readonly holds: (() => Promise<unknown>)[] = [];

  now(): number {
    return START + this.elapsed;
  }

  monotonic(): number {
    return this.elapsed;
  }

  after(ms: number, callback: () => void): Timer {
    const alarm: Alarm = { due: this.elapsed + Math.max(0, ms), callback };
    this.alarms.splice(this.alarms.findLastIndex(({ due }) => due > alarm.due) + 1, 0, alarm);
    return {
      cancel() {
        alarm.callback = undefined;
      },
    };
  }

  /** No time passes until the work is done, so it must not wait for this clock. */
  holdFor(work: () => Promise<unknown>): void {
    this.holds.push(work);
  }

  /** Promises settle after each timer. */
  async advance(ms: number): Promise<void> {
    const end = this.elapsed + ms;
    await this.finishWork();
    for (let next = this.alarms.at(-1); next && next.due <= end; next = this.alarms.at(-1)) {
      this.alarms.pop();
      if (!next.callback) continue;
      this.elapsed = next.due;
      next.callback();
      await this.finishWork();
    }
    this.elapsed = end;
  }

  private async finishWork(): Promise<void> {
    do {
      await this.holds.shift()?.();
      await settle();
    } while (this.holds.length > 0);
  }
}

export function settle(): Promise<void> {
  return new Promise(setImmediate);
}
