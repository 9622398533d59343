import { vi } from "vitest";

// The head lists jobs every 30 s, so a job that starts just after one listing shows only after the next.
const LONGEST_WAIT_MS = 70_000;

/** Retries until `probe` stops throwing, and gives its result. */
export function eventually<T>(probe: () => T | Promise<T>, timeout = LONGEST_WAIT_MS): Promise<T> {
  return vi.waitFor(probe, { timeout, interval: 100 });
}
