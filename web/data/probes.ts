// The MPI probes' results, arranged for the pages.

import { formatReading } from "../../src/base/reading-text.ts";
import type { ScheduledProbe } from "../../src/contracts/probe-schedule.ts";
import type { FlavourResult, ProbeResult, ProbeStatus } from "../../src/contracts/probes.ts";
import type { GridLine } from "../charts/grid.ts";

export const PROBE_LOOK = { OK: "ok", WARNING: "warning", CRITICAL: "critical", UNKNOWN: "unknown" } as const;

export const MEASURES = [
  { title: "Latency", key: "latencyUs", metric: "_microseconds" },
  { title: "Bandwidth", key: "bandwidthBytesPerSecond", metric: "_bytes_per_second" },
] as const;

export interface ProbedService {
  readonly site: string;
  /** Empty where the service is the whole site. */
  readonly host: string;
  readonly probes: readonly ScheduledProbe[];
}

/** The same failure, as often as it came. */
export interface Recurrence {
  readonly last: ProbeResult;
  readonly firstAt: string;
  readonly count: number;
}

const GRAVEST_FIRST: readonly ProbeStatus[] = ["CRITICAL", "WARNING", "UNKNOWN", "OK"];

export function validResult({ result, expired }: ScheduledProbe): ProbeResult | undefined {
  return result && !expired ? result : undefined;
}

/** Those in trouble come first. */
export function servicesIn(schedule: readonly ScheduledProbe[]): ProbedService[] {
  const services = new Map<string, ProbedService>();
  for (const entry of schedule) {
    const { site, host } = entry;
    const key = `${site} ${host}`;
    services.set(key, { site, host, probes: [...(services.get(key)?.probes ?? []), entry] });
  }
  const rank = ({ probes }: ProbedService): number =>
    Math.min(...probes.map((entry) => GRAVEST_FIRST.indexOf(validResult(entry)?.status ?? "OK")));
  return [...services.values()].sort((one, other) => rank(one) - rank(other) || one.site.localeCompare(other.site));
}

/** Of results in any order; the latest comes first. */
export function failuresIn(results: readonly ProbeResult[]): Recurrence[] {
  const found = new Map<string, Recurrence>();
  for (const result of results.toSorted((one, other) => other.endedAt.localeCompare(one.endedAt))) {
    if (result.status === "OK") continue;
    // An output that differs is worth its own entry.
    const key = JSON.stringify([
      result.host,
      result.probe,
      result.summary,
      result.flavours.map(({ output }) => output),
    ]);
    const { last = result, count = 0 } = found.get(key) ?? {};
    found.set(key, { last, firstAt: result.endedAt, count: count + 1 });
  }
  return [...found.values()];
}

export function measuresOf(flavour: FlavourResult): string {
  const taken = MEASURES.filter(({ key }) => flavour[key] !== undefined);
  return taken.map(({ key, metric }) => formatReading(metric, flavour[key]).replace(" ", "\u00a0")).join(" · ");
}

/** A line for each host and flavour that has measured it. */
export function historyOf(
  results: readonly ProbeResult[],
  key: (typeof MEASURES)[number]["key"],
): { times: number[]; lines: GridLine[] } {
  const severalHosts = new Set(results.map(({ host }) => host)).size > 1;
  const series = new Map<string, Map<number, number>>();
  for (const { host, endedAt, flavours } of results) {
    for (const { flavour, validUntil, [key]: value } of flavours) {
      // One that is carried over was measured by an earlier run.
      if (value === undefined || validUntil !== undefined) continue;
      const label = severalHosts ? `${flavour} at ${host}` : flavour;
      series.set(label, (series.get(label) ?? new Map()).set(Date.parse(endedAt), value));
    }
  }
  const times = [...new Set(results.map(({ endedAt }) => Date.parse(endedAt)))].sort((one, other) => one - other);
  const lines = [...series].map(([label, points]) => ({
    label,
    values: times.map((time) => points.get(time) ?? null),
  }));
  return { times, lines: lines.sort((one, other) => one.label.localeCompare(other.label)) };
}
