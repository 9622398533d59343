// `drover probe availability`.

import { InputError } from "../base/errors.ts";
import { didYouMean, oneLine } from "../base/text.ts";
import { formatDuration } from "../base/units.ts";
import { probeAvailability } from "../client/probe-reports.ts";
import { type AvailabilityReport, MONTH } from "../contracts/availability.ts";
import { availabilityCsv, formatShare, knownShare, monthOf, rowsOf } from "../contracts/availability-text.ts";
import { PROBES } from "../contracts/probes.ts";
import { connectToHead } from "./options.ts";
import { type JsonOption, report, table } from "./output.ts";

interface AvailabilityFlags extends JsonOption {
  readonly month?: string;
  readonly site?: string;
  readonly probes?: string;
  readonly detail?: boolean;
  readonly csv?: boolean;
}

export async function availability(flags: AvailabilityFlags): Promise<void> {
  const { month, site, probes, detail = false } = flags;
  const query = {
    site,
    month: month === undefined ? undefined : parseMonth(month),
    probes: probes === undefined ? undefined : parseProbes(probes),
  };
  const found = await probeAvailability((await connectToHead()).connection, query);
  report(flags, found, () => (flags.csv ? availabilityCsv(found, detail) : availabilityLines(found, detail)));
}

function parseMonth(typed: string): string {
  const text = typed.trim().toLowerCase();
  if (text === "last") return monthOf(Date.now(), -1);
  const month = text.replace(/-(\d)$/, "-0$1");
  if (MONTH.test(month)) return month;
  throw new InputError(`--month: expected a month such as 2031-05, or last, not "${oneLine(typed, 60)}"`);
}

function parseProbes(typed: string): string {
  const names = new Set(typed.toLowerCase().match(/[^,\s]+/g) ?? [""]);
  const stray = [...names].find((name) => !PROBES.some((probe) => probe === name));
  if (stray === undefined) return [...names].join(",");
  const wanted = `expected some of ${PROBES.join(", ")}`;
  throw new InputError(`--probes: ${wanted}, not "${oneLine(stray, 60)}"${didYouMean(stray, PROBES)}`);
}

function availabilityLines(found: AvailabilityReport, detail: boolean): string[] {
  if (found.sites.length === 0) return [`There are no probe results for ${found.month}.`];
  const time = (seconds: number): string => (seconds === 0 ? "-" : formatDuration(seconds * 1000));
  const rows = rowsOf(found, detail).map(({ site, host, probe, figures }) => {
    const { ok, warning, critical, downtime } = figures.seconds;
    return [
      site,
      ...(detail ? [host || "-", probe || "all"] : []),
      ...[figures.availability, figures.reliability, knownShare(figures)].map(formatShare),
      ...[ok + warning, critical, downtime].map(time),
    ];
  });
  const titles = ["AVAILABILITY", "RELIABILITY", "KNOWN", "UP", "CRITICAL", "DOWNTIME"];
  const isOver = monthOf(Date.parse(found.to)) !== found.month;
  return [
    isOver ? `${found.month} (UTC)` : `${found.month}, until ${found.to.slice(0, 16).replace("T", " ")} UTC`,
    ...table([["SITE", ...(detail ? ["HOST", "PROBE"] : []), ...titles], ...rows]),
  ];
}
