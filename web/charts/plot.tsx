// Lines over time, drawn by uPlot, above a legend that gives the values now or under the pointer.

import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { useCell } from "../data/cell.ts";
import { formatReading, formatTime } from "../data/format.ts";
import { useSite } from "../data/live.ts";
import { theme } from "../frame/theme.ts";
import { alignLines, type Point, ROUNDS } from "./history.ts";

const HEIGHT = 150;
const MIN_ROUNDS = 12;
const DASHES = [[], [], [5, 3], [2, 3]];
const TIME_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600, 86_400].map(
  (seconds) => seconds * 1000,
);
const BINARY_STEPS = Array.from({ length: 60 }, (_, power) => 2 ** power);

interface Line {
  readonly metric: string;
  readonly label: string;
  readonly points: readonly Point[];
}

interface PlotProps {
  lines: readonly Line[];
  fullScale: number;
  /** The time between points. */
  paceMs: number;
}

export function Plot({ lines, fullScale, paceMs }: PlotProps): VNode {
  const { now } = useSite();
  const colours = useCell(theme);
  const host = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const [pointed, setPointed] = useState<number | null>(null);
  const shape = [lines.map((line) => line.metric).join(), fullScale, colours];

  const data = alignLines(
    lines.map((line) => line.points),
    paceMs,
  );
  const [times, ...columns] = data;
  const latest = times.at(-1) ?? now;
  // The axis runs on when the node falls silent, so that the silence shows.
  const current = now - latest < 3 * paceMs;
  const end = current ? latest : now;
  const start = Math.max(times[0] ?? end, end - ROUNDS * paceMs);

  useLayoutEffect(() => {
    const element = host.current;
    if (!element) return;
    const created = new uPlot(plotOptions(element, lines, fullScale, setPointed), data, element);
    plot.current = created;
    const observer = new ResizeObserver(() => created.setSize({ width: element.clientWidth, height: HEIGHT }));
    observer.observe(element);
    return () => {
      observer.disconnect();
      created.destroy();
    };
  }, shape);

  useEffect(() => {
    plot.current?.setData(data, false);
    plot.current?.setScale("x", { min: Math.min(start, end - MIN_ROUNDS * paceMs), max: end });
  }, [...shape, end, lines]);

  const index = pointed ?? (current ? times.length - 1 : -1);
  return (
    <>
      <div class="plot" ref={host} aria-hidden="true" />
      <ul class="legend">
        {lines.map((line, number) => (
          <li key={line.metric} class={`line-${number}`}>
            {line.label} <b>{formatReading(line.metric, columns[number]?.[index])}</b>
          </li>
        ))}
      </ul>
      {pointed !== null && <span class="plot-time">{formatTime(times[pointed] ?? end)}</span>}
    </>
  );
}

function plotOptions(
  element: HTMLElement,
  lines: readonly Line[],
  fullScale: number,
  onPoint: (index: number | null) => void,
): uPlot.Options {
  const style = getComputedStyle(element);
  const colour = (name: string): string => style.getPropertyValue(name);
  const metric = lines[0]?.metric ?? "";
  const axis = { stroke: colour("--muted"), font: `11px ${style.fontFamily}`, ticks: { show: false } };
  const series = lines.map((_, number): uPlot.Series => {
    const stroke = colour(`--line-${number}`);
    return {
      stroke,
      width: 1.5,
      dash: DASHES[number],
      fill: number === 0 ? colour("--line-fill") : undefined,
      points: { show: false, size: 4, fill: stroke, filter: lonePoints },
    };
  });
  return {
    width: element.clientWidth,
    height: HEIGHT,
    ms: 1,
    padding: [8, 28, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false }, bind: { dblclick: () => null } },
    scales: { y: { range: (_plot, _min, max) => [0, max > fullScale ? max * 1.05 : fullScale] } },
    series: [{}, ...series],
    axes: [
      { ...axis, size: 26, space: 64, incrs: TIME_STEPS, grid: { show: false }, values: timeLabels },
      {
        ...axis,
        size: /_(bytes|hertz|rpm|watts|per_second)/.test(metric) ? 72 : 48,
        space: 26,
        grid: { stroke: colour("--border"), width: 1 },
        ...(metric.includes("_bytes") && { incrs: BINARY_STEPS }),
        values: (_plot, ticks) => ticks.map((tick) => formatReading(metric, tick)),
      },
    ],
    hooks: { setCursor: [({ cursor }) => onPoint(cursor.idx ?? null)] },
  };
}

function timeLabels(_plot: uPlot, ticks: number[], _axis: number, _space: number, stepMs: number): string[] {
  return ticks.map((tick) => formatTime(tick).slice(0, stepMs < 60_000 ? undefined : -3));
}

/** A point with no neighbour makes no line, so it is drawn as a dot. */
function lonePoints(plot: uPlot, line: number): number[] {
  const values = Array.from(plot.data[line] ?? []);
  const has = (index: number): boolean => typeof values[index] === "number";
  return [...values.keys()].filter((index) => has(index) && !has(index - 1) && !has(index + 1));
}
