// The work of `drover metrics`.

import { csvRow } from "../base/csv.ts";
import { exactNumber } from "../base/exact-number.ts";
import { compressHostlist } from "../base/hostlist.ts";
import { oneLine } from "../base/text.ts";
import { formatDuration } from "../base/units.ts";
import type { Connection } from "../client/connection.ts";
import { metricChart, metricNames, metricSamples } from "../client/history.ts";
import type { Series } from "../contracts/api.ts";
import { type Across, type HistoryQuery, type NodeChoice, namedNodes, type Statistic } from "../contracts/metrics.ts";
import { chartLines } from "./metrics-text.ts";
import { connectToHead } from "./options.ts";
import { type JsonOption, note, print, report } from "./output.ts";

interface MetricsFlags extends JsonOption, NodeChoice {
  readonly since?: string;
  readonly until?: string;
  readonly step?: number;
  readonly stat?: Statistic;
  readonly across?: Across;
  readonly all?: boolean;
  readonly csv?: boolean;
}

const WIDTH_OF_A_PIPE = 100;

export async function metrics(name: string | undefined, flags: MetricsFlags): Promise<void> {
  const { connection } = await connectToHead();
  const { nodes, group, job, since, until, step: stepMs, stat: statistic, across } = flags;
  if (!name?.trim()) return await listNames(connection, { nodes, group, job }, flags);

  const query = { name: name.trim(), nodes, group, job, since, until, stepMs, statistic, across };
  if (flags.json || flags.csv) {
    const answer = await metricSamples(connection, query);
    if (flags.json) printJson(answer.series);
    else printCsv(answer.series);
    return remark(query, answer.series, answer.stepMs);
  }
  const chart = await metricChart(connection, query);
  const width = Number(process.env.COLUMNS) || process.stdout.columns || WIDTH_OF_A_PIPE;
  if (chart.series.length > 0) print(...chartLines(chart, { width, statistic, all: flags.all }));
  // Where none was asked for, the heading says which step it has.
  remark(query, chart.series, stepMs && chart.stepMs);
}

async function listNames(head: Connection, choice: NodeChoice, flags: MetricsFlags): Promise<void> {
  const names = await metricNames(head, choice);
  if (flags.csv) print("metric", ...names.map((name) => csvRow([name])));
  else report(flags, names, () => (names.length === 0 ? ["No metrics."] : names.map((name) => oneLine(name))));
}

/** A line for each series, since there may be millions of points. */
function printJson(all: readonly Series[]): void {
  print("[");
  for (const [index, { node, metric, points }] of all.entries()) {
    const pairs = points.map(([time, value]) => `["${time}",${exactNumber(value)}]`);
    const names = `"node":${JSON.stringify(node)},"metric":${JSON.stringify(metric)}`;
    print(`{${names},"points":[${pairs.join(",")}]}${index < all.length - 1 ? "," : ""}`);
  }
  print("]");
}

/** Only the names are other people's text. A value keeps its minus sign. */
function printCsv(all: readonly Series[]): void {
  print("time,node,metric,value");
  for (const { node, metric, points } of all) {
    const names = csvRow([node, metric]);
    if (points.length > 0) print(points.map(([time, value]) => `${time},${names},${exactNumber(value)}`).join("\n"));
  }
}

/** Says where the answer is not quite what was asked for. */
function remark(query: HistoryQuery, series: readonly { node: string }[], stepMs: number | undefined): void {
  const remarks =
    series.length === 0
      ? [`No samples of ${oneLine(query.name)} there at that time.`]
      : [aboutStep(query, stepMs), aboutNodes(query, series)];
  for (const text of remarks) if (text !== undefined) note(text);
}

function aboutStep({ stepMs: asked, across }: HistoryQuery, used: number | undefined): string | undefined {
  if (used === undefined || used === asked) return undefined;
  const step = formatDuration(used);
  if (asked === undefined && across) return `The nodes are joined in steps of ${step}; --step sets that.`;
  return `Only roll-ups reach back that far, so the step is ${step}.`;
}

function aboutNodes(query: HistoryQuery, series: readonly { node: string }[]): string | undefined {
  if (query.nodes === undefined || query.across || query.group || query.job) return undefined;
  const answered = new Set(series.map(({ node }) => node));
  const missing = namedNodes(query.nodes).filter((node) => !answered.has(node));
  return missing.length === 0 ? undefined : `No samples from ${oneLine(compressHostlist(missing), 200)}.`;
}
