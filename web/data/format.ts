// Readings and times as text.

import { formatNumber, NO_VALUE, splitSeries } from "../../src/base/reading-text.ts";
import { formatDuration } from "../../src/base/units.ts";

export { formatNumber, formatReading, NO_VALUE, splitSeries } from "../../src/base/reading-text.ts";

const CLOCK = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const DAY = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short" });

const NAMES = new Intl.Collator("en", { numeric: true });

export function formatNodeCount(count: number): string {
  return `${formatNumber(count)} ${count === 1 ? "node" : "nodes"}`;
}

export function instancesOf(metric: string, series: Iterable<string>): string[] {
  const parts = [...series].map(splitSeries).filter((part) => part.metric === metric);
  return parts.flatMap((part) => part.instance ?? []).sort(NAMES.compare);
}

/** Local time, with the day unless it is the day of `now`. */
export function formatTime(time: number, now = time): string {
  const sameDay = new Date(time).toDateString() === new Date(now).toDateString();
  return sameDay ? CLOCK.format(time) : `${DAY.format(time)} ${CLOCK.format(time)}`;
}

export function formatAge(time: number, now: number): string {
  return now - time < 5000 ? "just now" : `${formatDuration(now - time)} ago`;
}

/** As `formatTime`, for times that may lie in another year. */
export function formatMoment(time: number, now: number): string {
  const year = new Date(time).getFullYear();
  return year === new Date(now).getFullYear()
    ? formatTime(time, now)
    : `${DAY.format(time)} ${year} ${CLOCK.format(time)}`;
}

export function formatCount(count: number | null): string {
  return count === null ? NO_VALUE : formatNumber(count);
}
