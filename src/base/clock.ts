// Time, injected so that tests can step it. Durations are measured on `monotonic`; `now` only labels things.

import { getPriority } from "node:os";

export interface Timer {
  cancel(): void;
}

export interface Clock {
  /** Milliseconds since 1970. May jump. */
  now(): number;
  /** Milliseconds since some moment in this process. Never jumps. */
  monotonic(): number;
  after(ms: number, callback: () => void): Timer;
}

// Node fires a longer timer at once.
export const LONGEST_TIMER_MS = 2 ** 31 - 1;
const LONGEST_SLACK_MS = 100;

const nodeClock: Clock = {
  now: () => Date.now(),
  monotonic: () => process.uptime() * 1000,
  after(ms, callback) {
    const handle = setTimeout(callback, Math.min(ms, LONGEST_TIMER_MS));
    return { cancel: () => clearTimeout(handle) };
  },
};

/** How late Linux may end a wait: a thousandth of it, or five for a process that is nice. */
function kernelSlackMs(waitMs: number): number {
  return Math.min(Math.floor(waitMs / (getPriority() > 0 ? 200 : 1000)), LONGEST_SLACK_MS);
}

/** Asks for less by the slack, then waits for what is left. A round of 10 s would else be up to 10 ms late. */
export function withoutSlack(clock: Clock, slackMs: (waitMs: number) => number): Clock {
  return {
    ...clock,
    after(ms, callback) {
      const slack = slackMs(ms);
      if (slack < 1) return clock.after(ms, callback);
      const due = clock.monotonic() + Math.min(ms, LONGEST_TIMER_MS);
      let timer = clock.after(ms - slack, () => {
        const left = due - clock.monotonic();
        // Node waits a whole millisecond at least, which would be further off than the rest is.
        if (left >= 1) timer = clock.after(left, callback);
        else callback();
      });
      return { cancel: () => timer.cancel() };
    },
  };
}

export const systemClock: Clock = withoutSlack(nodeClock, kernelSlackMs);

/** Calls back on each wall-clock multiple of the interval, so that all nodes wake together. Missed ones are skipped. */
export function onBoundaries(clock: Clock, intervalMs: number, callback: (boundary: number) => void): Timer {
  let timer: Timer;
  const schedule = (last: number | undefined): void => {
    const now = clock.now();
    let next = (Math.floor(now / intervalMs) + 1) * intervalMs;
    // A timer can fire a millisecond early; that boundary is already served.
    if (next === last) next += intervalMs;
    timer = clock.after(next - now, () => {
      schedule(next);
      callback(next);
    });
  };
  schedule(undefined);
  return { cancel: () => timer.cancel() };
}

export function sleep(clock: Clock, ms: number): Promise<void> {
  return new Promise((resolve) => clock.after(ms, resolve));
}

export class DeadlineError extends Error {}

/** Stops waiting after `ms`. The work itself goes on. */
export async function withDeadline<T>(clock: Clock, ms: number, work: Promise<T>): Promise<T> {
  let timer: Timer | undefined;
  const deadline = new Promise<never>((_, reject) => {
    timer = clock.after(ms, () => reject(new DeadlineError(`no answer within ${ms / 1000}s`)));
  });
  try {
    return await Promise.race([work, deadline]);
  } finally {
    timer?.cancel();
  }
}
