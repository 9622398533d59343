// Ranks the sites that could send some data by how long it is forecast to take. Pure, for any reader of links.

import type { Link } from "./links.ts";

export interface Source {
  readonly site: string;
  /** null where it cannot be forecast. */
  readonly seconds: number | null;
  readonly bytesPerSecond: number | null;
  /** Only the opposite direction has been measured, and stands in. */
  readonly reversed: boolean;
  readonly state: Link["state"];
  readonly message: string;
}

export interface Transfer {
  readonly bytes: number;
  readonly to: string;
  /** Default: every site with a link to or from `to`. */
  readonly from?: readonly string[];
}

// For TCP, TLS and the request.
const ROUND_TRIPS = 3;
const NO_FORECAST = { seconds: null, bytesPerSecond: null, reversed: false };

/** The quickest first, and those without a forecast last. */
export function rankSources(links: readonly Link[], { bytes, to, from }: Transfer): Source[] {
  const inward = new Map(links.filter((link) => link.to === to).map((link) => [link.from, link]));
  const outward = new Map(links.filter((link) => link.from === to).map((link) => [link.to, link]));
  const sources = [...new Set(from ?? [...inward.keys(), ...outward.keys()])].map((site): Source => {
    if (site === to) return { ...NO_FORECAST, site, seconds: 0, state: "ok", message: "the data is there already" };
    return { site, ...estimate(bytes, inward.get(site), outward.get(site)) };
  });
  const order = ({ seconds }: Source): number => seconds ?? Number.MAX_VALUE;
  return sources.sort((one, other) => order(one) - order(other) || one.site.localeCompare(other.site));
}

function estimate(bytes: number, inward: Link | undefined, outward: Link | undefined): Omit<Source, "site"> {
  const known = [inward, outward].filter((link) => link !== undefined);
  // A site that is cut off cannot tell us so, and its last word may be that all is well.
  const failed = known.find(({ state }) => state === "failed");
  if (failed) return { ...NO_FORECAST, state: "failed", message: failed.message };
  const link = known.find(({ bytesPerSecond }) => (bytesPerSecond?.forecast ?? 0) > 0);
  if (!link?.bytesPerSecond) {
    return { ...NO_FORECAST, state: "unknown", message: known[0]?.message || "its bandwidth has not been measured" };
  }
  const { state, message, rttSeconds } = link;
  const { forecast, latest } = link.bytesPerSecond;
  // A forecast lags behind a fall.
  const bytesPerSecond = state === "degraded" && latest > 0 ? Math.min(forecast, latest) : forecast;
  const seconds = ROUND_TRIPS * Math.max(rttSeconds?.forecast ?? 0, 0) + bytes / bytesPerSecond;
  return { seconds, bytesPerSecond, reversed: link === outward, state, message };
}
