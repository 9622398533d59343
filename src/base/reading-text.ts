// Readings as text for people, in the dashboard and in a terminal. A series' name ends in its unit.

import { formatDuration, formatSize } from "./units.ts";

const COUNT = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const SMALL = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 });
const SYMBOLS = Object.entries({
  _celsius: "°C",
  _rpm: "RPM",
  _watts: "W",
  _volts: "V",
  _amperes: "A",
  _microseconds: "µs",
});

export const NO_VALUE = "–";

export function formatNumber(value: number): string {
  return Math.abs(value) < 1e15 ? COUNT.format(value) : value.toExponential(2);
}

function formatPercent(value: number): string {
  return `${Number(value.toFixed(value < 10 ? 1 : 0))}%`;
}

/** A rare error must not be rounded to none. */
function formatFinely(value: number): string {
  return Math.abs(value) < 1 ? SMALL.format(value) : formatNumber(value);
}

function formatScaled(value: number, unit: string): string {
  return value >= 1e9 ? `${formatNumber(value / 1e9)} G${unit}` : `${formatNumber(value / 1e6)} M${unit}`;
}

function formatSeconds(value: number): string {
  if (value < 0) return `-${formatSeconds(-value)}`;
  if (value < 1) return `${formatFinely(value * 1000)}ms`;
  return value < 10 ? `${formatNumber(value)}s` : formatDuration(value * 1000);
}

/** `disk.busy_percent{sda}` as its metric and its instance. */
export function splitSeries(series: string): { metric: string; instance?: string } {
  const brace = series.indexOf("{");
  if (brace === -1) return { metric: series };
  return { metric: series.slice(0, brace), instance: series.slice(brace + 1, -1) };
}

export function formatReading(series: string, value: number | null | undefined): string {
  if (value === null || value === undefined) return NO_VALUE;
  const { metric } = splitSeries(series);
  if (metric.endsWith("_percent")) return formatPercent(value);
  if (metric.endsWith(".mtu_bytes")) return String(value);
  if (metric.endsWith("_bytes")) return formatSize(value);
  if (/[._]bytes_per_second$/.test(metric)) return `${formatSize(value)}/s`;
  if (metric.endsWith("_bits_per_second")) return formatScaled(value, "b/s");
  if (metric.endsWith("_per_second")) return `${formatFinely(value)}/s`;
  if (metric.endsWith("_seconds")) return formatSeconds(value);
  if (metric.endsWith("_hertz")) return formatScaled(value, "Hz");
  const symbol = SYMBOLS.find(([ending]) => metric.endsWith(ending))?.[1];
  return symbol ? `${formatNumber(value)} ${symbol}` : formatNumber(value);
}
