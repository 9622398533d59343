// Fits a result that a person or Nagios hands to the head into what the head knows.

import { InputError } from "../base/errors.ts";
import { sameName } from "../base/text.ts";
import { formatDuration } from "../base/units.ts";
import { type FlavourResult, isPassing, type ProbeResult, worstStatus } from "../contracts/probes.ts";
import type { LatestResults } from "./latest-results.ts";
import type { Service } from "./registry/service.ts";
import type { StoredResult } from "./results.ts";

export interface Reception {
  readonly services: readonly Service[];
  /** Without those that are UNKNOWN. */
  readonly latest: LatestResults;
  readonly now: number;
  readonly recordedBy: string;
}

const CLOCK_SLACK_MS = 300_000;

export function fitHandedIn(given: ProbeResult, { services, latest, now, recordedBy }: Reception): ProbeResult {
  const [startedAt, endedAt] = [Date.parse(given.startedAt), Date.parse(given.endedAt)];
  if (given.site === "" && given.host === "") throw new InputError("the result names neither a site nor a host");
  if (startedAt > endedAt) throw new InputError("the result ends before it starts");
  if (endedAt > now + CLOCK_SLACK_MS) {
    throw new InputError(`the result ends ${formatDuration(endedAt - now)} after the head's present; check the clocks`);
  }
  const service = serviceOf(given, services);
  const result = {
    ...given,
    site: service?.site ?? (given.site || given.host),
    host: service ? (service.host ?? "") : given.host.toLowerCase(),
    startedAt: new Date(Math.min(startedAt, now)).toISOString(),
    endedAt: new Date(Math.min(endedAt, now)).toISOString(),
    recordedBy,
  };
  const before = latest.of(result);
  return before && Date.parse(before.endedAt) < Date.parse(result.endedAt) ? carryOver(result, before) : result;
}

/** By site and host; else by the host, since a site calls itself otherwise than the broker does; else by the site. */
function serviceOf({ site, host }: ProbeResult, services: readonly Service[]): Service | undefined {
  const ofSite = services.filter((service) => sameName(service.site, site));
  const hasHost = (service: Service): boolean => sameName(service.host, host);
  const onlyOne = host === "" && ofSite.length === 1 ? ofSite[0] : undefined;
  return ofSite.find(hasHost) ?? services.find(hasHost) ?? ofSite.find((one) => one.host === undefined) ?? onlyOne;
}

/** A run of one flavour says nothing of the others, so what is known of them stands while it is valid. */
function carryOver(result: ProbeResult, before: StoredResult): ProbeResult {
  if (result.probe === "env" || result.status === "UNKNOWN") return result;
  const isAmong = (flavours: readonly FlavourResult[], name: string | undefined): boolean =>
    flavours.some(({ flavour }) => sameName(flavour, name));
  const carried = before.flavours
    .map((flavour) => ({ ...flavour, validUntil: flavour.validUntil ?? before.validUntil }))
    .filter(({ validUntil }) => Date.parse(validUntil) > Date.parse(result.endedAt))
    .filter(({ flavour, status }) => status !== "UNKNOWN" && !isAmong(result.flavours, flavour));
  const status = worstStatus([result.status, ...carried.map((flavour) => flavour.status)]);
  const failing = carried.filter((flavour) => !isPassing(flavour.status)).map(({ flavour }) => flavour);
  return {
    ...result,
    status,
    summary: failing.length > 0 ? `${failing.join(", ")} failed earlier; now ${result.summary}` : result.summary,
    findings: [...result.findings, ...before.findings.filter(({ flavour }) => isAmong(carried, flavour))],
    flavours: [...result.flavours, ...carried],
  };
}
