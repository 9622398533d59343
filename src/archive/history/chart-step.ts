// The step of a chart: a round one, which the archive can give without reading many more points than are drawn.

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

// From 5 minutes on each is a multiple of that, and from an hour on of an hour, as the roll-ups are.
const STEPS = [
  ...[100, 200, 500],
  ...[1, 2, 5, 10, 20, 30].map((count) => count * SECOND),
  ...[1, 2, 5, 10, 15, 30].map((count) => count * MINUTE),
  ...[1, 2, 3, 6, 12].map((count) => count * HOUR),
];

/** Never shorter than a round, which would show gaps where there are none. */
export function chartStep(spanMs: number, points: number, intervalMs: number): number {
  // One point of slack, so that "the last hour" has the same step however long the request took to arrive.
  const wanted = Math.max(spanMs / (points + 1), intervalMs, finestWorthReading(spanMs));
  return STEPS.find((step) => step >= wanted) ?? Math.ceil(wanted / DAY) * DAY;
}

function finestWorthReading(spanMs: number): number {
  if (spanMs > 10 * DAY) return HOUR;
  return spanMs > 18 * HOUR ? 5 * MINUTE : 0;
}
