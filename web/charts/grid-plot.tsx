// Lines over a chosen time, drawn by uPlot. Dragging over them zooms.

import { render, type VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { useCell } from "../data/cell.ts";
import { formatMoment, formatReading } from "../data/format.ts";
import { useSite } from "../data/live.ts";
import { theme } from "../frame/theme.ts";
import { bridged, type GridLine } from "./grid.ts";
import { axesFor, lineIn } from "./plot-style.ts";
import { draggedSpan, type Span } from "./span.ts";
import { zoomTo } from "./span-tools.tsx";

const COLOURS = 8;
const SHORTEST_DRAG_PIXELS = 6;

/** A named stretch of time, such as a job's phase. */
export interface Stretch {
  readonly name: string;
  readonly since: number;
  readonly ms: number;
}

interface GridPlotProps {
  /** Its ending gives the unit. */
  metric: string;
  times: readonly number[];
  lines: readonly GridLine[];
  span: Span;
  stretches?: readonly Stretch[];
}

export function GridPlot({ metric, times, lines, span, stretches = [] }: GridPlotProps): VNode {
  const { now } = useSite();
  const host = useRef<HTMLDivElement>(null);
  const drawn = useRef<{ plot: uPlot; overlay: HTMLElement }>(null);
  const [pointed, setPointed] = useState<number | null>(null);
  const shape = [metric, lines.length, lines[0]?.band === undefined, useCell(theme)];

  useLayoutEffect(() => {
    const element = host.current;
    if (!element) return;
    const plot = new uPlot(plotOptions(element, metric, lines, setPointed), undefined, element);
    drawn.current = { plot, overlay: plot.under.appendChild(document.createElement("div")) };
    const observer = new ResizeObserver(() => plot.setSize(sizeOf(element)));
    observer.observe(element);
    return () => {
      observer.disconnect();
      plot.destroy();
    };
  }, shape);

  useLayoutEffect(() => {
    const columns = [...lines.map(({ values }) => values), ...(lines[0]?.band ?? [])];
    drawn.current?.plot.setData([[...times], ...columns.map(bridged)], false);
    drawn.current?.plot.setScale("x", { min: span.since, max: span.until });
  }, [...shape, times, lines, span.since, span.until]);

  useLayoutEffect(() => {
    if (drawn.current) render(<Stretches stretches={stretches} span={span} />, drawn.current.overlay);
  });

  return (
    <div class="grid-plot">
      <div class="plot" ref={host} aria-hidden="true" />
      <ul class="legend">
        {lines.map((line, number) => (
          <Entry key={line.label} {...{ metric, line, number, pointed }} />
        ))}
      </ul>
      {pointed !== null && <span class="plot-time">{formatMoment(times[pointed] ?? span.until, now)}</span>}
    </div>
  );
}

/** With the value under the pointer, or else the line's last. */
function Entry(props: { metric: string; line: GridLine; number: number; pointed: number | null }): VNode {
  const { metric, line, number, pointed } = props;
  const passed = pointed === null ? [] : bridged(line.values).slice(0, pointed + 1);
  const step =
    pointed === null
      ? line.values.findLastIndex((value) => value !== null)
      : passed.findLastIndex((value) => value !== undefined);
  const [low, high] = (line.band ?? []).map((column) => formatReading(metric, column[step]));
  const style = { "--colour": `var(--line-${number % COLOURS})`, "--dash": number < COLOURS ? "solid" : "dashed" };
  return (
    <li style={style}>
      {line.label} <b>{formatReading(metric, line.values[step])}</b>
      {low !== high && ` (${low} to ${high})`}
    </li>
  );
}

function Stretches({ stretches, span }: { stretches: readonly Stretch[]; span: Span }): VNode {
  const percentAt = (time: number): number =>
    Math.min(100, Math.max(0, (100 * (time - span.since)) / (span.until - span.since)));
  return (
    <>
      {stretches.map(({ name, since, ms }, index) => {
        const [left, right] = [percentAt(since), percentAt(since + ms)];
        if (left === right) return null;
        return (
          <span key={index} class="stretch" style={{ left: `${left}%`, width: `${right - left}%` }}>
            {name}
          </span>
        );
      })}
    </>
  );
}

function sizeOf(element: HTMLElement): { width: number; height: number } {
  return { width: element.clientWidth, height: element.clientHeight };
}

function plotOptions(
  element: HTMLElement,
  metric: string,
  lines: readonly GridLine[],
  onPoint: (step: number | null) => void,
): uPlot.Options {
  const style = getComputedStyle(element);
  const series = lines.map((_, number) => ({
    ...lineIn(style.getPropertyValue(`--line-${number % COLOURS}`)),
    dash: number < COLOURS ? [] : [5, 3],
  }));
  const edges = (lines[0]?.band ?? []).map(() => ({ stroke: "transparent", points: { show: false } }));
  const zoom = (plot: uPlot): void => {
    const { left, width } = plot.select;
    if (width >= SHORTEST_DRAG_PIXELS) zoomTo(draggedSpan(plot.posToVal(left, "x"), plot.posToVal(left + width, "x")));
    plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
  };
  return {
    ...sizeOf(element),
    ms: 1,
    padding: [18, 28, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: true, setScale: false }, bind: { dblclick: () => null } },
    scales: { y: { range: (_plot, min, max) => [Math.min(0, min * 1.05), max > 0 ? max * 1.05 : 1] } },
    series: [{}, ...series, ...edges],
    bands: edges.length > 0 ? [{ series: [3, 2], fill: style.getPropertyValue("--line-band") }] : [],
    axes: axesFor(style, metric),
    hooks: { setCursor: [({ cursor }) => onPoint(cursor.idx ?? null)], setSelect: [zoom] },
  };
}
