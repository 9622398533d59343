// When a guest is warned, and when it must go.

import { formatDuration } from "../../base/units.ts";

/** A guest is ended this long before the allocation, so that it can stop in order and its outputs are kept. */
export const LEAVING_MS = 20_000;
const WARNING_MS = 60_000;

export interface Times {
  readonly allocationLeftMs: number;
  readonly ranMs: number;
  readonly wallSeconds: number | null;
}

export interface Due {
  readonly kind: "warn" | "stop";
  readonly text: string;
}

export function whatIsDue({ allocationLeftMs, ranMs, wallSeconds }: Times): Due | undefined {
  const shared = allocationLeftMs - LEAVING_MS;
  const own = wallSeconds === null ? Number.POSITIVE_INFINITY : wallSeconds * 1000 - ranMs;
  if (own <= 0) return { kind: "stop", text: `the job ran out of its wall time of ${formatDuration(ranMs + own)}` };
  if (shared <= 0) return { kind: "stop", text: "the allocation that it shared has reached its time limit" };
  if (shared > WARNING_MS || own < shared) return undefined;
  const left = formatDuration(Math.ceil(shared / 1000) * 1000);
  return { kind: "warn", text: `this job ends in ${left}, since the allocation that it shares is near its time limit` };
}
