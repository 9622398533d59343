import { setTimeout as pause } from "node:timers/promises";

// The head lists jobs every 30 s, so a job that starts just after one listing shows only after the next.
const LONGEST_WAIT_MS = 70_000;
const SHORTEST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 800;
const PAUSE_A_PROBE = 4;

/** Retries until `probe` stops throwing, and gives its result. */
export async function eventually<T>(probe: () => T | Promise<T>, timeout = LONGEST_WAIT_MS): Promise<T> {
  const deadline = performance.now() + timeout;
  for (;;) {
    const began = performance.now();
    try {
      return await probe();
    } catch (error) {
      if (performance.now() > deadline) throw error;
    }
    // A probe that starts a program would otherwise take a whole CPU from what it is waiting for.
    const restMs = PAUSE_A_PROBE * (performance.now() - began);
    await pause(Math.min(Math.max(restMs, SHORTEST_PAUSE_MS), LONGEST_PAUSE_MS));
  }
}
