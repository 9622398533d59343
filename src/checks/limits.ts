// Limits as people type them, and values shown so that they can be told from their limit.

import type * as z from "zod";
import { duration, parsedValue } from "../base/config-values.ts";
import { formatSize, parsePercent, parseSize } from "../base/units.ts";

export interface Amount {
  readonly kind: "bytes" | "percent";
  readonly value: number;
}

export const amount: z.ZodType<Amount> = parsedValue("a size such as 4G or a percentage such as 90%", (typed) => {
  const share = parsePercent(typed);
  if (share !== undefined) return share <= 100 ? { kind: "percent", value: share } : undefined;
  // A bare 90 is far more likely a percentage without its sign than 90 bytes.
  const bytes = /^\s*[\d.]{1,4}\s*$/.test(typed) && Number(typed) > 0 ? undefined : parseSize(typed);
  return bytes === undefined ? undefined : { kind: "bytes", value: bytes };
});

export const timeout: z.ZodType<number> = duration.refine(
  (ms) => ms > 0 && ms <= 3_600_000,
  "expected more than 0s and at most 1h",
);

export function bytesOf(limit: Amount, total: number): number {
  return limit.kind === "bytes" ? limit.value : (limit.value * total) / 100;
}

export function formatAmount(limit: Amount): string {
  return limit.kind === "bytes" ? formatSize(limit.value) : `${limit.value}%`;
}

/** In the limit's own unit. */
export function formatLike(limit: Amount, bytes: number, total: number): string {
  if (limit.kind === "percent") return formatPercent((100 * bytes) / total, limit.value);
  return formatSize(bytes) === formatSize(limit.value) ? `${bytes} B` : formatSize(bytes);
}

/** A whole number, unless that would seem to be on the limit or on its other side. */
export function formatPercent(value: number, limit: number): string {
  const candidates = [0, 1, 2, 3].map((decimals) => Number(value.toFixed(decimals)));
  return `${candidates.find((shown) => Math.sign(shown - limit) === Math.sign(value - limit)) ?? value}%`;
}
