// The recent points of some series, and their arrangement for drawing.

/** As many as the head keeps. */
export const ROUNDS = 360;
/** Two points further apart than this many intervals have a missed round between them. */
export const GAP = 1.75;

export type Point = readonly [timeMs: number, value: number];
export type History = ReadonlyMap<string, readonly Point[]>;

/** Both lists as one, in order of time, cut to the latest rounds. */
export function mergePoints(older: readonly Point[], newer: readonly Point[]): Point[] {
  return [...new Map([...older, ...newer])].sort(([a], [b]) => a - b).slice(-ROUNDS);
}

/** The usual time between these points, and at least `leastMs`. */
export function paceOf(points: readonly Point[], leastMs: number): number {
  const steps = points.slice(1).map(([time], index) => time - (points[index]?.[0] ?? time));
  return Math.max(leastMs, steps.sort((a, b) => a - b)[Math.floor((steps.length - 1) / 2)] ?? 0);
}

/** One list of times, then each line's values at those times. A null breaks the line. */
export function alignLines(
  lines: readonly (readonly Point[])[],
  intervalMs: number,
): [number[], ...(number | null)[][]] {
  const sampled = [...new Set(lines.flat().map(([time]) => time))].sort((a, b) => a - b);
  const times = sampled.flatMap((time, index) => {
    const next = sampled[index + 1] ?? time;
    return next - time > GAP * intervalMs ? [time, time + intervalMs] : [time];
  });
  const columns = lines.map((points) => {
    const values = new Map(points);
    return times.map((time) => values.get(time) ?? null);
  });
  return [times, ...columns];
}
