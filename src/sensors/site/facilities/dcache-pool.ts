// Judges what a dCache frontend answers to `GET /api/v1/pools/POOL/usage`. Pure.

import * as z from "zod";
import { formatSize } from "../../../base/units.ts";
import type { CheckResult } from "../../../contracts/health.ts";
import type { Values } from "./polling.ts";
import type { DcacheSettings } from "./settings.ts";

type Limits = Pick<DcacheSettings, "warn_used" | "max_used">;
type Verdict = Omit<CheckResult, "id">;

export interface PoolVerdict extends Verdict {
  readonly values?: Values;
}

const bytes = z.number().min(0);
const space = z.object({ total: bytes, free: bytes, precious: bytes, removable: bytes });
const details = z.object({
  poolMode: z.string(),
  poolStatusMessage: z.string().nullish(),
  costData: z.object({ space: space.nullish() }).nullish(),
});
const usage = z.object({
  poolData: z.object({ cellData: z.object({ roundTripTime: z.number() }).nullish(), detailsData: details }).nullish(),
});

export function judgePool(answer: unknown, limits: Limits): PoolVerdict {
  const parsed = usage.safeParse(answer);
  if (!parsed.success) return { status: "unknown", message: "the answer is not a pool's usage" };
  const { poolData } = parsed.data;
  // The frontend asks every pool in turn, and has no data for one that did not answer.
  if (!poolData) return { status: "critical", message: "the pool does not answer dCache", values: { answering: 0 } };

  const { poolMode, poolStatusMessage, costData } = poolData.detailsData;
  const mode = judgeMode(poolMode, poolStatusMessage);
  const { values, ...fullness } = judgeSpace(costData?.space, limits);
  const verdicts = [mode, fullness];
  const status = (["critical", "warning", "unknown"] as const).find((level) =>
    verdicts.some((each) => each.status === level),
  );
  return {
    status: status ?? "ok",
    message: `${mode.message}; ${fullness.message}`,
    values: {
      answering: 1,
      ...(mode.status === "unknown" ? {} : { enabled: Number(mode.status === "ok") }),
      ...(poolData.cellData ? { ping_seconds: poolData.cellData.roundTripTime / 1000 } : {}),
      ...values,
    },
  };
}

/** `enabled`, or what is switched off: `disabled(store,stage,p2p-client)` is read-only. */
function judgeMode(mode: string, detail: string | null | undefined): Verdict {
  if (/^enabled\b/.test(mode)) return { status: "ok", message: "enabled" };
  const off = /^disabled\((.*)\)$/.exec(mode)?.[1]?.split(",");
  if (!off) return { status: "unknown", message: `the mode "${mode}" is not understood` };
  const isUnreadable = off.includes("dead") || (off.includes("fetch") && !off.includes("loading"));
  return { status: isUnreadable ? "critical" : "warning", message: detail ? `${mode}: ${detail}` : mode };
}

/** Cached copies make way for new files, so they do not count as used. */
function judgeSpace(given: z.infer<typeof space> | null | undefined, limits: Limits): PoolVerdict {
  if (!given || given.total === 0) return { status: "unknown", message: "its space is not known" };
  const { total, free, precious, removable } = given;
  if (free > total || removable > total) return { status: "unknown", message: "its free space exceeds its size" };
  const usable = Math.min(free + removable, total);
  const used = Math.round((1000 * (total - usable)) / total) / 10;
  const values = {
    total_bytes: total,
    free_bytes: free,
    precious_bytes: precious,
    removable_bytes: removable,
    used_percent: used,
  };
  const words = `${used}% of ${formatSize(total)} used`;
  const { max_used: most = 100, warn_used: usual } = limits;
  if (used > most) return { status: "critical", message: `${words} (limit ${most}%)`, values };
  if (used > usual) return { status: "warning", message: `${words} (limit ${usual}%)`, values };
  return { status: "ok", message: words, values };
}
