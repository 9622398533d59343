// One metric from the archive, as a panel with its plot and its CSV.

import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { formatDuration } from "../../src/base/units.ts";
import type { Chart, ChartQuery } from "../../src/contracts/metrics.ts";
import { Fetching, Panel, Placeholder } from "../components/panel.tsx";
import { queryString } from "../data/api.ts";
import { formatNumber, splitSeries } from "../data/format.ts";
import { groupBy } from "../data/nodes.ts";
import { saveCsv } from "../data/save-csv.ts";
import { type Resource, useSteadyResource } from "../data/use-resource.ts";
import { csvOf, linesOf, MOST_LINES, timesOf } from "./grid.ts";
import { GridPlot, type Stretch } from "./grid-plot.tsx";
import { type Span, spanQuery } from "./span.ts";

/** More nodes than this are joined, unless each is asked for. */
export const FEW_NODES = 8;

const RESOLUTIONS = { raw: "the samples", "5m": "5-minute roll-ups", "1h": "hourly roll-ups" };

export type Question = Pick<ChartQuery, "name" | "nodes" | "group" | "job" | "across">;

export function useChart(question: Question, span: Span): Resource<Chart> {
  const path = `/history/chart${queryString({ ...question, ...spanQuery(span) })}`;
  return useSteadyResource<Chart>(path, queryString(question));
}

interface Props {
  title: string;
  question: Question;
  span: Span;
  stretches?: readonly Stretch[];
}

export function ArchiveChart(props: Props): VNode {
  return <ChartPanel {...props} chart={useChart(props.question, props.span)} />;
}

export function ChartPanel({ title, question, span, stretches, chart }: Props & { chart: Resource<Chart> }): VNode {
  const { body } = chart;
  // The name of a group brings several metrics, which share no unit.
  const plots = useMemo(() => {
    if (!body) return [];
    return groupBy(body.series, ({ metric }) => splitSeries(metric).metric).map((series) => ({
      metric: splitSeries(series[0].metric).metric,
      times: timesOf(Date.parse(body.since), body.stepMs, series[0].values.length),
      lines: linesOf(series, question.across ?? ""),
      count: series.length,
    }));
  }, [body]);
  const download = body && plots.length > 0 && (
    <button type="button" class="link" onClick={() => saveCsv(`${question.name}.csv`, csvOf(body))}>
      Download CSV
    </button>
  );
  return (
    <Panel title={`${title} over time`} heading={title} tools={download}>
      <Fetching of={chart} />
      {body && plots.length === 0 && <Placeholder>The archive has no samples of this for this time.</Placeholder>}
      {plots.map(({ count, ...plot }) => (
        <div key={plot.metric}>
          {plots.length > 1 && <p class="panel-text">{plot.metric}</p>}
          <GridPlot {...plot} span={span} stretches={stretches} />
          {count > MOST_LINES && (
            <p class="footnote">
              These are the {MOST_LINES} highest of {formatNumber(count)} series. The CSV has them all.
            </p>
          )}
        </div>
      ))}
      {body && plots.length > 0 && (
        <p class="footnote">
          Steps of {formatDuration(body.stepMs)}, from {RESOLUTIONS[body.resolution]}.
          {plots[0]?.lines[0]?.band && " Shaded: least to greatest."}
        </p>
      )}
    </Panel>
  );
}
