// Choosing the time that charts show: a period, or a zoom that the browser's Back undoes.

import type { VNode } from "preact";
import { Choice } from "../components/choice.tsx";
import { useCell } from "../data/cell.ts";
import { formatMoment } from "../data/format.ts";
import { useSite } from "../data/live.ts";
import { changeQuery, linkWith, place } from "../frame/location.ts";
import { lastSpan, movedSpan, NOT_ZOOMED, PERIODS, type Period, type Span, spanQuery, zoomedSpan } from "./span.ts";

const MOVES = [
  ["Earlier", [-0.5, -0.5]],
  ["Later", [0.5, 0.5]],
  ["Zoom in", [0.25, -0.25]],
  ["Zoom out", [-0.5, 0.5]],
] as const;

export function zoomTo(span: Span): void {
  location.hash = linkWith(spanQuery(span));
}

export function usePeriod(usual: Period): { period: Period; span: Span } {
  const { now } = useSite();
  const { query } = useCell(place);
  const period = PERIODS.find(([value]) => value === query.period)?.[0] ?? usual;
  return { period, span: zoomedSpan(query) ?? lastSpan(period, now) };
}

export function PeriodChoice({ period }: { period: Period }): VNode {
  const zoomed = zoomedSpan(useCell(place).query) !== undefined;
  return (
    <Choice<string>
      label="Period"
      value={zoomed ? "" : period}
      options={zoomed ? [["", "Zoomed"], ...PERIODS] : PERIODS}
      onChange={(value) => changeQuery({ period: value, ...NOT_ZOOMED })}
    />
  );
}

/** All that dragging does can be done here too, with a finger or the keyboard. */
export function ZoomTools({ span }: { span: Span }): VNode {
  const { now } = useSite();
  const zoomed = zoomedSpan(useCell(place).query) !== undefined;
  return (
    <div class="zoom-tools">
      <span class="muted">
        {zoomed ? `${formatMoment(span.since, now)} to ${formatMoment(span.until, now)}` : "Drag over a chart to zoom."}
      </span>
      {zoomed && <a href={linkWith(NOT_ZOOMED)}>Reset zoom</a>}
      <div class="moves">
        {MOVES.map(([label, move]) => (
          <button
            key={label}
            type="button"
            disabled={label === "Later" && span.until >= now}
            onClick={() => zoomTo(movedSpan(span, move, now))}
          >
            {label}
          </button>
        ))}
      </div>
    </div>
  );
}
