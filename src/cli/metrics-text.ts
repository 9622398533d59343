// A chart in a terminal: a sparkline for each series, with its least, mean, greatest and last value.

import { compareNodeNames } from "../base/hostlist.ts";
import { formatReading, splitSeries } from "../base/reading-text.ts";
import { oneLine, plural } from "../base/text.ts";
import { formatDuration } from "../base/units.ts";
import type { Chart, Statistic } from "../contracts/metrics.ts";
import { localTime } from "./node-text.ts";

export interface ChartStyle {
  readonly width: number;
  /** What stands for the steps that share a character. */
  readonly statistic?: Statistic;
  /** Leave none out. */
  readonly all?: boolean;
}

type Column = readonly (number | null)[];

interface Row extends Readonly<Record<Statistic | "last", number>> {
  readonly node: string;
  readonly instance: string;
  readonly values: Column;
}

const BARS = "▁▂▃▄▅▆▇█";
const GAP = " ";
const FIGURES = ["min", "mean", "max", "last"] as const;
const MOST_ROWS = 40;
const ROWS_AT_EACH_END = 10;
const NARROWEST_LINE = 10;
const SHORTEST_LABEL = 8;
const SPACING = "  ";

const numbersIn = (column: Column): number[] => column.filter((value) => value !== null);

const FOLDS: Readonly<Record<Statistic, (values: readonly number[]) => number>> = {
  min: (values) => values.reduce((least, value) => Math.min(least, value), Number.POSITIVE_INFINITY),
  max: (values) => values.reduce((greatest, value) => Math.max(greatest, value), Number.NEGATIVE_INFINITY),
  mean: (values) => values.reduce((total, value) => total + value / values.length, 0),
};

export function chartLines(chart: Chart, style: ChartStyle): string[] {
  const byMetric = new Map<string, Row[]>();
  for (const { node, metric, values, lows, highs } of chart.series) {
    const present = numbersIn(values);
    const last = present.at(-1);
    if (last === undefined) continue;
    const figures = { min: FOLDS.min(numbersIn(lows)), mean: FOLDS.mean(present), max: FOLDS.max(numbersIn(highs)) };
    const { metric: name, instance = "" } = splitSeries(metric);
    const rows = byMetric.get(name) ?? [];
    byMetric.set(name, rows);
    rows.push({ node, instance, values, ...figures, last });
  }
  const at = (step: number): string => localTime(new Date(Date.parse(chart.since) + step * chart.stepMs).toISOString());
  const span = `${at(0)} to ${at(chart.series[0]?.values.length ?? 0)}, in steps of ${formatDuration(chart.stepMs)}`;
  return [
    span,
    ...[...byMetric.keys()].sort().flatMap((name) => ["", ...block(name, byMetric.get(name) ?? [], style)]),
  ];
}

/** One metric's rows, on one scale so that they can be compared. */
function block(name: string, all: Row[], style: ChartStyle): string[] {
  const { statistic = "mean" } = style;
  all.sort((a, b) => compareNodeNames(a.node, b.node) || compareNodeNames(a.instance, b.instance));
  const isCut = !style.all && all.length > MOST_ROWS;
  if (isCut) all.sort((a, b) => b[statistic] - a[statistic]);
  const rows = isCut ? [...all.slice(0, ROWS_AT_EACH_END), ...all.slice(-ROWS_AT_EACH_END)] : all;

  const labels = rows.map(({ node, instance }) => oneLine(`${node} ${instance}`));
  const figures = FIGURES.map((figure) => [
    figure.toUpperCase(),
    ...rows.map((row) => formatReading(name, row[figure])),
  ]);
  const widest = (cells: readonly string[]): number => FOLDS.max(cells.map((cell) => cell.length));
  const widths = figures.map(widest);
  const room = widths.reduce((left, width) => left - width - SPACING.length, style.width - SPACING.length);
  const labelWidth = Math.min(widest(labels), Math.max(room - NARROWEST_LINE, SHORTEST_LABEL));
  const lineWidth = Math.max(room - labelWidth, NARROWEST_LINE);
  const lines = sparklines(rows.map(({ values }) => squeeze(values, lineWidth, statistic)));

  const left = lines.map((line, index) => oneLine(labels[index] ?? "", labelWidth).padEnd(labelWidth) + SPACING + line);
  left.unshift(oneLine(name, labelWidth + SPACING.length + lineWidth));
  const leftWidth = widest(left);
  const text = left.map((start, index) => {
    const cells = figures.map((column, position) => (column[index] ?? "").padStart(widths[position] ?? 0));
    return [start.padEnd(leftWidth), ...cells].join(SPACING);
  });
  if (isCut) {
    const between = plural(all.length - rows.length, "other");
    text.splice(1 + ROWS_AT_EACH_END, 0, `... ${between}, by ${statistic}; --all shows them, --across joins them`);
  }
  return text;
}

/** At most `width` values. One is a gap only if all that it stands for are. */
function squeeze(values: Column, width: number, statistic: Statistic): Column {
  if (values.length <= width) return values;
  const edge = (index: number): number => Math.round((index * values.length) / width);
  return Array.from({ length: width }, (_, index) => {
    const present = numbersIn(values.slice(edge(index), edge(index + 1)));
    return present.length === 0 ? null : FOLDS[statistic](present);
  });
}

function sparklines(columns: readonly Column[]): string[] {
  const present = columns.flatMap(numbersIn);
  const [low, high] = [FOLDS.min(present), FOLDS.max(present)];
  // The rounding of a mean must not turn a constant into a wave.
  const isFlat = high - low <= 1e-12 * Math.abs(high);
  // Halved, since the difference of two doubles may not be one.
  const share = (value: number): number => (isFlat ? 0 : (value / 2 - low / 2) / (high / 2 - low / 2));
  const bar = (value: number | null): string =>
    value === null ? GAP : BARS.charAt(Math.round(share(value) * (BARS.length - 1)));
  return columns.map((column) => column.map(bar).join(""));
}
