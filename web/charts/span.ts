// The stretch of time that a page's charts show, as the address gives it.

import { parseDuration } from "../../src/base/units.ts";

/** In milliseconds since 1970. */
export interface Span {
  readonly since: number;
  readonly until: number;
}

export type SpanQuery = Readonly<Record<"since" | "until", string | undefined>>;

export const PERIODS = [
  ["15m", "Last 15 minutes"],
  ["1h", "Last hour"],
  ["6h", "Last 6 hours"],
  ["1d", "Last day"],
  ["1w", "Last week"],
  ["30d", "Last 30 days"],
  ["365d", "Last year"],
  ["1825d", "Last 5 years"],
] as const;
export type Period = (typeof PERIODS)[number][0];

export const NOT_ZOOMED: SpanQuery = { since: undefined, until: undefined };

const SHORTEST_MS = 5000;
const STEPS = 360;

/** Up to now. It moves on by about one step of a chart at a time, since each move is a new request. */
export function spanUntilNow(since: number, now: number): Span {
  const tickMs = SHORTEST_MS * 2 ** Math.max(0, Math.floor(Math.log2(Math.max(1, now - since) / STEPS / SHORTEST_MS)));
  return { since, until: Math.max(since + SHORTEST_MS, (Math.floor(now / tickMs) + 1) * tickMs) };
}

export function lastSpan(period: Period, now: number): Span {
  const lengthMs = parseDuration(period) ?? 0;
  const { until } = spanUntilNow(now - lengthMs, now);
  return { since: until - lengthMs, until };
}

/** Undefined unless the address has two times in order. */
export function zoomedSpan(query: Partial<SpanQuery>): Span | undefined {
  const [since, until] = [Date.parse(query.since ?? ""), Date.parse(query.until ?? "")];
  return since < until ? { since, until } : undefined;
}

export function spanQuery({ since, until }: Span): SpanQuery {
  return { since: new Date(since).toISOString(), until: new Date(until).toISOString() };
}

/** What was dragged over, in whole seconds and not too short to hold a sample. */
export function draggedSpan(from: number, to: number): Span {
  const since = Math.floor(from / 1000) * 1000;
  return { since, until: Math.max(since + SHORTEST_MS, Math.ceil(to / 1000) * 1000) };
}

/** Moves each end by a share of the length, but keeps between 1970 and now. */
export function movedSpan({ since, until }: Span, [bySince, byUntil]: readonly [number, number], now: number): Span {
  const lengthMs = until - since;
  const excess = Math.max(0, until + byUntil * lengthMs - Math.max(now, until));
  return draggedSpan(Math.max(0, since + bySince * lengthMs - excess), until + byUntil * lengthMs - excess);
}
