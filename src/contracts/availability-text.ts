// A month's figures as text, for the command line and the dashboard alike.

import { csvRow } from "../base/csv.ts";
import { NO_VALUE } from "../base/reading-text.ts";
import type { AvailabilityReport, Figures } from "./availability.ts";

export interface FigureRow {
  readonly site: string;
  /** Empty where the row is of the whole site. */
  readonly host: string;
  /** Empty where the row is of all probes together. */
  readonly probe: string;
  readonly figures: Figures;
}

const TIMES = ["ok", "warning", "critical", "unknown", "missing", "downtime"] as const;

/** The month of a time in UTC, or one so many after it, as 2031-05. */
export function monthOf(time: number, later = 0): string {
  const date = new Date(time);
  return new Date(Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + later)).toJSON().slice(0, 7);
}

/** Cut, not rounded, so that only a month without a fault shows 100%. */
export function formatShare(percent: number | null): string {
  return percent === null ? NO_VALUE : `${Math.floor(Math.round(percent * 1e5) / 1000) / 100}%`;
}

/** In percent: how much of the time the figures rest on. */
export function knownShare({ seconds }: Figures): number | null {
  const total = TIMES.reduce((sum, state) => sum + seconds[state], 0);
  return total === 0 ? null : (100 * (total - seconds.unknown - seconds.missing)) / total;
}

/** A row for each site; with `detail`, below it one for each of several services, and for each probe. */
export function rowsOf({ sites }: Pick<AvailabilityReport, "sites">, detail: boolean): FigureRow[] {
  return sites.flatMap(({ site, services, ...figures }) => {
    const parts = services.flatMap(({ host: given, probes, ...service }) => {
      const host = given ?? "";
      const ofProbes = probes.map(({ probe, ...own }) => ({ site, host, probe, figures: own }));
      return services.length > 1 ? [{ site, host: given ?? site, probe: "", figures: service }, ...ofProbes] : ofProbes;
    });
    return [{ site, host: "", probe: "", figures }, ...(detail ? parts : [])];
  });
}

export function availabilityCsv(report: AvailabilityReport, detail: boolean): string[] {
  const titles = ["availability", "reliability", ...TIMES.map((state) => `${state}_seconds`)];
  const rows = rowsOf(report, detail).map(({ site, host, probe, figures }) => {
    const numbers = [figures.availability, figures.reliability, ...TIMES.map((state) => figures.seconds[state])];
    return [report.month, site, ...(detail ? [host, probe] : []), ...numbers.map((value) => String(value ?? ""))];
  });
  return [["month", "site", ...(detail ? ["host", "probe"] : []), ...titles], ...rows].map(csvRow);
}
