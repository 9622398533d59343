// Judges one measurement: against the configured limit, and against what is usual for the link. Pure.

import { formatLatency, formatRate } from "../base/units.ts";
import type { CheckResult } from "../contracts/health.ts";
import { extend } from "./forecast.ts";
import type { Past } from "./link-history.ts";
import type { LinkSettings, NetworkSettings } from "./settings.ts";
import { compareWithUsual, NOTHING_USUAL } from "./usual.ts";

export type Quantity = "rtt" | "bandwidth";
export type Verdict = Omit<CheckResult, "id">;

export interface Judgement {
  readonly past: Past;
  readonly verdict: Verdict;
  /** Says so, if a degradation has lasted so long that it is now taken as usual. */
  readonly relearned?: string;
}

interface Standard {
  readonly noun: string;
  readonly format: (value: number) => string;
  readonly isWorse: (value: number, usual: number) => boolean;
  /** The limit, if the value is beyond it. */
  readonly broken: (value: number) => number | undefined;
}

// A short round trip doubles with any load on either machine.
const RTT_NOISE_SECONDS = 0.01;

function standardOf(quantity: Quantity, settings: NetworkSettings, limits: LinkSettings): Standard {
  const { max_rtt = Number.POSITIVE_INFINITY, min_bandwidth = 0 } = limits;
  if (quantity === "rtt") {
    return {
      noun: "a round trip takes",
      format: formatLatency,
      isWorse: (value, usual) => value > Math.max(usual * settings.rtt_factor, usual + RTT_NOISE_SECONDS),
      broken: (value) => (value > max_rtt / 1000 ? max_rtt / 1000 : undefined),
    };
  }
  return {
    noun: "the bandwidth is",
    format: formatRate,
    isWorse: (value, usual) => value < usual / settings.bandwidth_factor,
    broken: (value) => (value < min_bandwidth ? min_bandwidth : undefined),
  };
}

export function judge(
  before: Past | undefined,
  { quantity, value, time }: { readonly quantity: Quantity; readonly value: number; readonly time: number },
  settings: NetworkSettings,
  limits: LinkSettings,
): Judgement {
  const { noun, format, isWorse, broken } = standardOf(quantity, settings, limits);
  const rule = { isWorse, relearnMs: settings.relearn_after };
  const { next, worseThan, gaveUp } = compareWithUsual(before?.usual ?? NOTHING_USUAL, value, time, rule);
  const limit = broken(value);
  const said = `${noun} ${format(value)}`;
  let verdict: Verdict = { status: "ok", message: said };
  if (worseThan !== undefined) verdict = { status: "warning", message: `${said} (usually ${format(worseThan)})` };
  if (limit !== undefined) verdict = { status: "warning", message: `${said} (limit ${format(limit)})` };
  return {
    past: { series: extend(before?.series, value, time), usual: next },
    verdict,
    relearned: gaveUp === undefined ? undefined : `${said}, which is now taken as usual; it was ${format(gaveUp)}`,
  };
}
