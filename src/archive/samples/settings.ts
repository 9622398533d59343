// The `archive` key of the configuration.

import * as z from "zod";
import { flag, listOf, parsedValue, size, text, whenGiven } from "../../base/config-values.ts";
import { parseDuration } from "../../base/units.ts";

const HOUR_MS = 3_600_000;
const MAX_EXCLUDED = 200;

function parseLifetime(typed: string): number | undefined {
  return /^\s*for\s*ever\s*$/i.test(typed) ? Number.POSITIVE_INFINITY : parseDuration(typed);
}

function archive() {
  const lifetime = parsedValue("a time such as 14d, 13 months or forever", parseLifetime).refine(
    (ms) => ms >= HOUR_MS,
    { error: "expected at least 1h (`m` is minutes; write `months` in full)", abort: true },
  );
  const keep = z
    .strictObject({
      raw: lifetime.prefault("14d"),
      "5m": lifetime.prefault("13 months"),
      "1h": lifetime.prefault("forever"),
    })
    .refine((kept) => kept["5m"] >= kept.raw, { path: ["5m"], error: "expected at least as long as `raw`" })
    .refine((kept) => kept["1h"] >= kept["5m"], { path: ["1h"], error: "expected at least as long as `5m`" });
  return z.strictObject({
    enabled: flag.prefault(true),
    keep: keep.prefault({}),
    exclude: listOf(text)
      .refine((patterns) => patterns.length <= MAX_EXCLUDED, `expected at most ${MAX_EXCLUDED}`)
      .prefault([]),
    leave_free: size.optional(),
  });
}

export type ArchiveSettings = z.infer<ReturnType<typeof archive>>;

export const archiveSettings = (typed: unknown = {}): ArchiveSettings => archive().parse(typed);

export const ARCHIVE_KEYS = { archive: whenGiven(archive) };
