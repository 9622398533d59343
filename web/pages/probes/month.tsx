// The month that the probes' pages report on: choosing it, and showing its figures.

import type { VNode } from "preact";
import type { AvailabilityReport, Figures, SiteFigures } from "../../../src/contracts/availability.ts";
import { availabilityCsv, formatShare, knownShare, monthOf } from "../../../src/contracts/availability-text.ts";
import { Choice } from "../../components/choice.tsx";
import { queryString } from "../../data/api.ts";
import { useCell } from "../../data/cell.ts";
import { useSite } from "../../data/live.ts";
import { saveCsv } from "../../data/save-csv.ts";
import { useCurrent } from "../../data/use-current.ts";
import type { Resource } from "../../data/use-resource.ts";
import { changeQuery, place } from "../../frame/location.ts";

const MONTHS_OFFERED = 13;
const REFRESH_MS = 60_000;
const MONTH_NAME = new Intl.DateTimeFormat("en-GB", { month: "long", year: "numeric", timeZone: "UTC" });

export function useAvailability(site?: string): Resource<AvailabilityReport> {
  const { month } = useCell(place).query;
  return useCurrent(`/probes/availability${queryString({ month, site })}`, [], REFRESH_MS);
}

export function nameOfMonth(month: string): string {
  return MONTH_NAME.format(Date.parse(month));
}

/** With `detail`, the CSV has each service and probe too. */
export function MonthTools({ report, detail }: { report: AvailabilityReport | undefined; detail: boolean }): VNode {
  const { now } = useSite();
  const { month = monthOf(now) } = useCell(place).query;
  const recent = Array.from({ length: MONTHS_OFFERED }, (_, back) => monthOf(now, -back));
  const months = new Set([...recent, report?.month ?? monthOf(now)]);
  const save = (shown: AvailabilityReport): void =>
    saveCsv(`availability-${shown.month}.csv`, `${availabilityCsv(shown, detail).join("\r\n")}\r\n`);
  return (
    <>
      <Choice
        label="Month"
        value={month}
        options={[...months].map((value) => [value, nameOfMonth(value)] as const)}
        onChange={(value) => changeQuery({ month: value })}
      />
      {report && report.sites.length > 0 && (
        <button type="button" class="link" onClick={() => save(report)}>
          Download CSV
        </button>
      )}
    </>
  );
}

/** A bar for each day, divided as its time was. */
export function DayBars({ days }: Pick<SiteFigures, "days">): VNode {
  const bad = days.filter(({ seconds }) => seconds.critical > 0).map(({ date }) => Number(date.slice(8)));
  return (
    <div class="day-bars" role="img" aria-label={`Days with a failure: ${bad.join(", ") || "none"}`}>
      {days.map(({ date, ...figures }) => (
        <span key={date} title={`${date}: ${describe(figures)}`}>
          <i class="critical" style={{ flexGrow: figures.seconds.critical }} />
          <i class="downtime" style={{ flexGrow: figures.seconds.downtime }} />
          <i class="unknown" style={{ flexGrow: figures.seconds.unknown + figures.seconds.missing }} />
          <i class="up" style={{ flexGrow: figures.seconds.ok + figures.seconds.warning }} />
        </span>
      ))}
    </div>
  );
}

export function DayLegend(): VNode {
  const parts = { up: "up", critical: "critical", downtime: "scheduled downtime", unknown: "not known" };
  return (
    <p class="footnote day-legend">
      <span>A bar is a day in UTC:</span>
      {Object.entries(parts).map(([part, words]) => (
        <span key={part}>
          <i class={part} /> {words}
        </span>
      ))}
    </p>
  );
}

function describe(figures: Figures): string {
  if (figures.availability === null) return "nothing is known";
  return `${formatShare(figures.availability)} available, ${formatShare(knownShare(figures))} known`;
}
