// Readings and times as text. A series' name ends in its unit.

import { formatDuration, formatSize } from "../../src/base/units.ts";

const COUNT = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const CLOCK = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const DAY = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short" });

export const NO_VALUE = "–";

export function formatNumber(value: number): string {
  return COUNT.format(value);
}

export function formatNodeCount(count: number): string {
  return `${formatNumber(count)} ${count === 1 ? "node" : "nodes"}`;
}

function formatPercent(value: number): string {
  return `${Number(value.toFixed(value < 10 ? 1 : 0))}%`;
}

/** `disk.busy_percent{sda}` as its metric and its instance. */
export function splitSeries(series: string): { metric: string; instance?: string } {
  const brace = series.indexOf("{");
  if (brace === -1) return { metric: series };
  return { metric: series.slice(0, brace), instance: series.slice(brace + 1, -1) };
}

export function instancesOf(metric: string, series: Iterable<string>): string[] {
  const parts = [...series].map(splitSeries).filter((part) => part.metric === metric);
  return parts.flatMap((part) => part.instance ?? []).sort();
}

export function formatReading(series: string, value: number | null | undefined): string {
  if (value === null || value === undefined) return NO_VALUE;
  const { metric } = splitSeries(series);
  if (metric.endsWith("_percent")) return formatPercent(value);
  if (metric.endsWith("_bytes")) return formatSize(value);
  if (metric.endsWith("_bytes_per_second")) return `${formatSize(value)}/s`;
  if (metric.endsWith("_per_second")) return `${formatNumber(value)}/s`;
  if (metric.endsWith("_seconds")) return formatDuration(value * 1000);
  return formatNumber(value);
}

/** Local time, with the day unless it is the day of `now`. */
export function formatTime(time: number, now = time): string {
  const sameDay = new Date(time).toDateString() === new Date(now).toDateString();
  return sameDay ? CLOCK.format(time) : `${DAY.format(time)} ${CLOCK.format(time)}`;
}

export function formatAge(time: number, now: number): string {
  return now - time < 5000 ? "just now" : `${formatDuration(now - time)} ago`;
}
