// ARGO's formulas: availability is up / known, and reliability is up / (known - scheduled downtime).

import type { Figures } from "../../contracts/availability.ts";
import { type Span, type Timeline, timeInEachState } from "./timeline.ts";

const DECIMALS = 100_000n;

export function figuresOf(timeline: Timeline, span: Span): Figures {
  const { OK, WARNING, CRITICAL, UNKNOWN, MISSING, DOWNTIME } = timeInEachState(timeline, span);
  const up = OK + WARNING;
  return {
    availability: percent(up, up + CRITICAL + DOWNTIME),
    reliability: percent(up, up + CRITICAL),
    seconds: {
      ok: OK / 1000,
      warning: WARNING / 1000,
      critical: CRITICAL / 1000,
      unknown: UNKNOWN / 1000,
      missing: MISSING / 1000,
      downtime: DOWNTIME / 1000,
    },
  };
}

/** To five decimals, a half rounded up. In whole numbers, since a float can fall just short of the half. */
function percent(partMs: number, wholeMs: number): number | null {
  const [part, whole] = [BigInt(Math.round(partMs)), BigInt(Math.round(wholeMs))];
  if (whole === 0n) return null;
  return Number((200n * DECIMALS * part + whole) / (2n * whole)) / Number(DECIMALS);
}
