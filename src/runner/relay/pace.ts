// Pauses between looks at something that is most likely to come soon, and may take days.

import type { Clock } from "../../base/clock.ts";

export class Pace {
  private waitedMs = 0;

  constructor(
    private readonly clock: Clock,
    private readonly limits: { readonly firstMs: number; readonly longestMs: number },
  ) {}

  hurry(): void {
    this.waitedMs = 0;
  }

  /** A tenth of the time so far, so that the pauses add little to any wait. */
  pause(signal: AbortSignal): Promise<void> {
    const ms = Math.min(Math.max(this.waitedMs / 10, this.limits.firstMs), this.limits.longestMs);
    this.waitedMs += ms;
    return pauseUnless(signal, this.clock, ms);
  }
}

/** The signal cuts it short, which is no error. */
export function pauseUnless(signal: AbortSignal, clock: Clock, ms: number): Promise<void> {
  if (signal.aborted) return Promise.resolve();
  return new Promise((resolve) => {
    const end = (): void => {
      timer.cancel();
      signal.removeEventListener("abort", end);
      resolve();
    };
    const timer = clock.after(ms, end);
    signal.addEventListener("abort", end);
  });
}
