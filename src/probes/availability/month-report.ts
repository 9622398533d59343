// From a month's results and downtimes to the figures of each probe, service and site.

import { setImmediate as yieldToOthers } from "node:timers/promises";
import { InputError } from "../../base/errors.ts";
import type { AvailabilityReport, ServiceFigures, SiteFigures } from "../../contracts/availability.ts";
import { monthOf } from "../../contracts/availability-text.ts";
import { PROBES, type ProbeName } from "../../contracts/probes.ts";
import { covers, type Downtime, type ServiceName, serviceKey } from "../registry/service.ts";
import type { StatusMark } from "../results.ts";
import { figuresOf } from "./figures.ts";
import { allOf, anyOf, type Span, type Timeline, timelineOf, withDowntimes } from "./timeline.ts";

export interface MonthSoFar extends Span {
  readonly month: string;
  readonly isOver: boolean;
}

export interface Evidence {
  readonly marks: readonly StatusMark[];
  readonly downtimes: readonly Downtime[];
  /** Those that are registered now. */
  readonly services: readonly ServiceName[];
}

interface Probed extends ServiceName {
  readonly marks: StatusMark[];
}

const DAY_MS = 86_400_000;

export function monthSoFar(month: string, now: number): MonthSoFar {
  const start = Date.parse(month);
  if (start > now) throw new InputError(`${month} has not begun`);
  const end = Date.parse(monthOf(start, 1));
  return { month, start, end: Math.min(end, now), isOver: end <= now };
}

/** Without `probes`, each counts for the services of which it has a result in that month. */
export async function monthReport(
  span: MonthSoFar,
  evidence: Evidence,
  probes?: readonly ProbeName[],
): Promise<AvailabilityReport> {
  const outages = evidence.downtimes.filter(
    ({ scheduled, outage, start, end }) => scheduled && outage && start < span.end && end > span.start,
  );
  const bySite = new Map<string, Probed[]>();
  for (const service of probedIn(span, evidence)) {
    const site = service.site.toLowerCase();
    bySite.set(site, [...(bySite.get(site) ?? []), service]);
  }
  const sites: SiteFigures[] = [];
  for (const services of bySite.values()) {
    // Hundreds of sites take a second, and the head has other work.
    if (sites.length > 0) await yieldToOthers();
    sites.push(siteFigures(services, outages, span, probes));
  }
  return { month: span.month, from: new Date(span.start).toJSON(), to: new Date(span.end).toJSON(), sites };
}

/** Sorted. One that is registered now is no part of an earlier month in which it has no result. */
function probedIn(span: MonthSoFar, { marks, services }: Evidence): Probed[] {
  const found = new Map<string, Probed>();
  const entryOf = ({ site, host }: ServiceName): Probed => {
    const key = serviceKey({ site, host });
    const entry = found.get(key) ?? { site, host, marks: [] };
    found.set(key, entry);
    return entry;
  };
  if (!span.isOver) for (const service of services) entryOf(service);
  for (const mark of marks) entryOf(mark).marks.push(mark);
  return [...found].sort(([one], [other]) => (one < other ? -1 : 1)).map(([, service]) => service);
}

function siteFigures(
  services: readonly Probed[],
  outages: readonly Downtime[],
  span: Span,
  probes: readonly ProbeName[] | undefined,
): SiteFigures {
  const judged = services.map((service) => judgeService(service, outages, span, probes));
  const timeline = anyOf(judged.map((service) => service.timeline));
  const days = Array.from({ length: Math.ceil((span.end - span.start) / DAY_MS) }, (_, day) => {
    const start = span.start + day * DAY_MS;
    const date = new Date(start).toJSON().slice(0, 10);
    return { date, ...figuresOf(timeline, { start, end: Math.min(start + DAY_MS, span.end) }) };
  });
  const site = services[0]?.site ?? "";
  return { site, ...figuresOf(timeline, span), services: judged.map(({ figures }) => figures), days };
}

function judgeService(
  service: Probed,
  outages: readonly Downtime[],
  span: Span,
  chosen: readonly ProbeName[] | undefined,
): { readonly timeline: Timeline; readonly figures: ServiceFigures } {
  const downtimes = outages.filter((outage) => covers(outage, service));
  const counted = PROBES.map((probe) => ({ probe, marks: service.marks.filter((mark) => mark.probe === probe) }))
    .filter(({ probe, marks }) => chosen?.includes(probe) ?? marks.length > 0)
    .map(({ probe, marks }) => ({ probe, timeline: withDowntimes(timelineOf(marks), downtimes) }));
  const timeline = withDowntimes(allOf(counted.map((probe) => probe.timeline)), downtimes);
  const probes = counted.map(({ probe, timeline: own }) => ({ probe, ...figuresOf(own, span) }));
  return { timeline, figures: { host: service.host || null, ...figuresOf(timeline, span), probes } };
}
