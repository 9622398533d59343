// The `directory` key: how often other sites are read, and how long a reading counts.

import * as z from "zod";
import { duration, whenGiven } from "../../base/config-values.ts";

export interface DirectorySettings {
  readonly every?: number;
  readonly timeout?: number;
  readonly stale_after?: number;
  readonly withdraw_after?: number;
}

/** In milliseconds. The last two are counted from the last good reading. */
export type Timing = Required<DirectorySettings>;

const DAY_MS = 86_400_000;
const ORDER = ["every", "stale_after", "withdraw_after"] as const;

function directorySettings(): z.ZodType<DirectorySettings> {
  const span = duration.refine((ms) => ms >= 100 && ms <= 7 * DAY_MS, "expected from 100ms to 7d").optional();
  return z
    .strictObject({ every: span, timeout: span, stale_after: span, withdraw_after: span })
    .superRefine((settings, context) => {
      const given = ORDER.filter((key) => settings[key] !== undefined);
      for (const [index, key] of given.entries()) {
        const before = given[index - 1];
        if (before === undefined || (settings[key] ?? 0) > (settings[before] ?? 0)) continue;
        context.addIssue({ code: "custom", path: [key], message: `expected more than ${before}` });
      }
    });
}

/** What is not given follows from what is. */
export function timingOf(settings: DirectorySettings | undefined, intervalMs: number): Timing {
  const { timeout = 20_000, withdraw_after: withdrawal = Number.POSITIVE_INFINITY } = settings ?? {};
  const usualPace = Math.min(Math.max(3 * intervalMs, 1000), 30_000);
  const every = settings?.every ?? Math.min(usualPace, (settings?.stale_after ?? withdrawal / 2) / 4);
  const stale_after = settings?.stale_after ?? Math.min(4 * every, (every + withdrawal) / 2);
  return { every, timeout, stale_after, withdraw_after: settings?.withdraw_after ?? 5 * stale_after };
}

export const DIRECTORY_KEYS = { directory: whenGiven(directorySettings) };
