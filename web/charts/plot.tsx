// Lines over time, drawn by uPlot, above a legend that gives the values now or under the pointer.

import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { useCell } from "../data/cell.ts";
import { formatReading, formatTime } from "../data/format.ts";
import { useSite } from "../data/live.ts";
import { theme } from "../frame/theme.ts";
import { alignLines, type Point, ROUNDS } from "./history.ts";
import { axesFor, lineIn } from "./plot-style.ts";

const HEIGHT = 150;
const MIN_ROUNDS = 12;
const DASHES = [[], [], [5, 3], [2, 3]];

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
  const series = lines.map(
    (_, number): uPlot.Series => ({
      ...lineIn(style.getPropertyValue(`--line-${number}`)),
      dash: DASHES[number],
      fill: number === 0 ? style.getPropertyValue("--line-fill") : undefined,
    }),
  );
  return {
    width: element.clientWidth,
    height: HEIGHT,
    ms: 1,
    padding: [8, 28, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false }, bind: { dblclick: () => null } },
    scales: { y: { range: (_plot, _min, max) => [0, max > fullScale ? max * 1.05 : fullScale] } },
    series: [{}, ...series],
    axes: axesFor(style, lines[0]?.metric ?? ""),
    hooks: { setCursor: [({ cursor }) => onPoint(cursor.idx ?? null)] },
  };
}
