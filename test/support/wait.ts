import { vi } from "vitest";

/** Retries until `probe` stops throwing, and gives its result. */
export function eventually<T>(probe: () => T | Promise<T>, timeout = 30_000): Promise<T> {
  return vi.waitFor(probe, { timeout, interval: 100 });
}
