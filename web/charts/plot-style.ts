// What all plots have in common: their axes, and how a line is drawn.

import type uPlot from "uplot";
import { formatReading } from "../data/format.ts";

const SECOND_MS = 1000;
const MINUTE_MS = 60 * SECOND_MS;
const DAY_MS = 86_400_000;
const TIME_STEPS = [
  ...[1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600, 43_200].map((count) => count * SECOND_MS),
  // uPlot takes 30 and 365 days for the calendar's months and years.
  ...[1, 2, 4, 7, 15, 30, 60, 90, 180, 365, 730, 1825, 3650].map((count) => count * DAY_MS),
];
const BINARY_STEPS = Array.from({ length: 60 }, (_, power) => 2 ** power);

const SECOND = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const MINUTE = new Intl.DateTimeFormat("en-GB", { timeStyle: "short" });
const DAY = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short" });
const MONTH = new Intl.DateTimeFormat("en-GB", { month: "short", year: "numeric" });

export function axesFor(style: CSSStyleDeclaration, metric: string): uPlot.Axis[] {
  const axis = { stroke: style.getPropertyValue("--muted"), font: `11px ${style.fontFamily}`, ticks: { show: false } };
  return [
    { ...axis, size: 26, space: 64, incrs: TIME_STEPS, grid: { show: false }, values: timeLabels },
    {
      ...axis,
      size: /[._](bytes|hertz|rpm|watts|per_second|seconds)/.test(metric) ? 72 : 56,
      space: 26,
      grid: { stroke: style.getPropertyValue("--border"), width: 1 },
      ...(/[._]bytes/.test(metric) && { incrs: BINARY_STEPS }),
      values: (_plot, ticks) => ticks.map((tick) => formatReading(metric, tick)),
    },
  ];
}

export function lineIn(stroke: string): uPlot.Series {
  return { stroke, width: 1.5, points: { show: false, size: 4, fill: stroke, filter: lonePoints } };
}

function timeLabels(_plot: uPlot, ticks: number[], _axis: number, _space: number, stepMs: number): string[] {
  return ticks.map((tick) => {
    if (stepMs >= 30 * DAY_MS) return MONTH.format(tick);
    if (stepMs < MINUTE_MS) return SECOND.format(tick);
    const time = MINUTE.format(tick);
    return stepMs >= DAY_MS || time === "00:00" ? DAY.format(tick) : time;
  });
}

/** A point with no neighbour makes no line, so it is drawn as a dot. The line passes over what is undefined. */
function lonePoints(plot: uPlot, line: number): number[] {
  const values = Array.from(plot.data[line] ?? []);
  const isEnd = (index: number): boolean => index < 0 || index >= values.length || values[index] === null;
  return [...values.keys()].filter(
    (index) => typeof values[index] === "number" && isEnd(index - 1) && isEnd(index + 1),
  );
}
