// One probed site: its month, the history of what was measured there, and each failure.

import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { formatDuration } from "../../../src/base/units.ts";
import type { AvailabilityReport } from "../../../src/contracts/availability.ts";
import { formatShare, knownShare, rowsOf } from "../../../src/contracts/availability-text.ts";
import type { ProbeName, ProbeResult } from "../../../src/contracts/probes.ts";
import { GridPlot } from "../../charts/grid-plot.tsx";
import { type Span, spanQuery } from "../../charts/span.ts";
import { PeriodChoice, usePeriod, ZoomTools } from "../../charts/span-tools.tsx";
import { Fetching, Listing, PageHead, Panel, Placeholder, Table } from "../../components/panel.tsx";
import { Tabs } from "../../components/tabs.tsx";
import { queryString } from "../../data/api.ts";
import { NO_VALUE } from "../../data/format.ts";
import { failuresIn, historyOf, MEASURES } from "../../data/probes.ts";
import { useCurrent } from "../../data/use-current.ts";
import type { Resource } from "../../data/use-resource.ts";
import { Failure } from "./failure.tsx";
import { DayBars, DayLegend, MonthTools, nameOfMonth, useAvailability } from "./month.tsx";

const MOST_RESULTS = 1000;
const REFRESH_MS = 60_000;
const COLUMNS = ["Of", "Availability", "Reliability", "Known", "Critical", "Downtime"];

export function ProbedSitePage({ site }: { site: string }): VNode {
  const availability = useAvailability(site);
  const report = availability.body;
  return (
    <>
      <Tabs of="Sites" />
      <PageHead title={site} about="MPI probes">
        <MonthTools report={report} detail />
      </PageHead>
      <Fetching of={availability} />
      {report && <SiteMonth report={report} />}
      <History site={site} />
    </>
  );
}

function SiteMonth({ report }: { report: AvailabilityReport }): VNode {
  const [figures] = report.sites;
  if (!figures) return <Placeholder>It has no result in {nameOfMonth(report.month)}.</Placeholder>;
  const time = (seconds: number): string => (seconds === 0 ? NO_VALUE : formatDuration(seconds * 1000));
  return (
    <Panel title="Availability" heading={nameOfMonth(report.month)}>
      <div class="panel-text site-days">
        <DayBars days={figures.days} />
      </div>
      <Table columns={COLUMNS}>
        {rowsOf(report, true).map(({ host, probe, figures: row }) => (
          <tr key={`${host} ${probe}`}>
            <td>{[host, probe].filter(Boolean).join(", ") || <b>The site</b>}</td>
            <td>{formatShare(row.availability)}</td>
            <td>{formatShare(row.reliability)}</td>
            <td>{formatShare(knownShare(row))}</td>
            <td>{time(row.seconds.critical)}</td>
            <td>{time(row.seconds.downtime)}</td>
          </tr>
        ))}
      </Table>
      <DayLegend />
    </Panel>
  );
}

function History({ site }: { site: string }): VNode {
  const { period, span } = usePeriod("30d");
  const env = useResults(site, "env", span);
  const simple = useResults(site, "simple", span);
  const complex = useResults(site, "complex", span);
  const parts = [env, simple, complex];
  const results = useMemo(() => parts.flatMap(({ body }) => body ?? []), [env.body, simple.body, complex.body]);
  const charts = useMemo(() => {
    const ofJobs = results.filter(({ probe }) => probe !== "env");
    const all = MEASURES.map(({ title, key, metric }) => ({ title, metric, ...historyOf(ofJobs, key) }));
    return all.filter(({ lines }) => lines.length > 0);
  }, [results]);
  const failures = {
    body: parts.every(({ body }) => body) ? failuresIn(results) : undefined,
    error: parts.find(({ error }) => error)?.error,
  };
  return (
    <>
      <div class="with-tools">
        <h2>Its history</h2>
        <PeriodChoice period={period} />
      </div>
      {(charts.length > 0 || failures.body) && <ZoomTools span={span} />}
      <div class="charts wide">
        {charts.map(({ title, ...plot }) => (
          <Panel key={title} title={`${title} over time`} heading={title}>
            <GridPlot {...plot} span={span} />
          </Panel>
        ))}
      </div>
      <Panel title="Failures">
        <Listing of={failures} empty="There were none in this time.">
          {(failure) => {
            const { host, probe } = failure.last;
            return <Failure key={`${host} ${probe} ${failure.firstAt}`} failure={failure} />;
          }}
        </Listing>
        {parts.some(({ body }) => body?.length === MOST_RESULTS) && (
          <p class="footnote">Only the last {MOST_RESULTS} results of a probe are shown. Zoom in for earlier ones.</p>
        )}
      </Panel>
    </>
  );
}

/** Of env only the failures, since it measures nothing. */
function useResults(site: string, probe: ProbeName, span: Span): Resource<ProbeResult[]> {
  const only = probe === "env" ? "failures" : undefined;
  const query = queryString({ service: site, probe, only, ...spanQuery(span), limit: MOST_RESULTS });
  return useCurrent(`/probes/results${query}`, [], REFRESH_MS);
}
