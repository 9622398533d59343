// Links between sites, as the pages word them.

import { formatLatency, formatRate } from "../../src/base/units.ts";
import type { Link } from "../../src/contracts/links.ts";

export const LINK_STATUS = { ok: "ok", degraded: "warning", failed: "critical", unknown: "unknown" } as const;

/** Those of a failed link are from before it failed, and are left out. */
export function figuresOf({ state, rttSeconds, bytesPerSecond }: Link): string[] {
  if (state === "failed") return [];
  const figures = [rttSeconds && formatLatency(rttSeconds.latest), bytesPerSecond && formatRate(bytesPerSecond.latest)];
  return figures.filter((figure) => figure !== null);
}

export function describeLink(link: Link): string {
  return `${link.from} to ${link.to}: ${[link.state, ...figuresOf(link)].join(", ")}`;
}
