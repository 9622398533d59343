// Places a graph's boxes in rows from the top down, and draws its links around them.

import type { Link } from "../../src/client/workflow-bundles.ts";

export interface Box {
  readonly row: number;
  readonly width: number;
  readonly height: number;
}

export interface Layout {
  readonly width: number;
  readonly height: number;
  /** The top left of each box. */
  readonly corners: readonly { readonly x: number; readonly y: number }[];
  /** Each link as an SVG path. */
  readonly paths: readonly string[];
}

/** A box, or a lane in which one box's links pass through a row. */
interface Slot extends Box {
  readonly above: Set<Slot>;
  readonly below: Set<Slot>;
  middle: number;
}

const GAP_ACROSS = 16;
const GAP_DOWN = 40;
const MARGIN = 16;
const SWEEPS = 3;

/** Each link must lead to a later row. */
export function layOut(boxes: readonly Box[], links: readonly Link[]): Layout {
  const slots = boxes.map(slotFor);
  const lanes = new Map<string, Slot>();
  const routes = links.map((link) => routeOf(link, slots, lanes));
  const rows: Slot[][] = [];
  for (const slot of [...slots, ...lanes.values()]) rows[slot.row] = [...(rows[slot.row] ?? []), slot];
  untangle(rows);

  const width = Math.max(...rows.map(widthOf)) + 2 * MARGIN;
  const tops = [MARGIN];
  for (const row of rows) tops.push((tops.at(-1) ?? 0) + Math.max(...row.map(({ height }) => height)) + GAP_DOWN);
  const topOf = (row: number): number => tops[row] ?? 0;
  return {
    width,
    height: topOf(rows.length) - GAP_DOWN + MARGIN,
    corners: slots.map((slot) => ({ x: width / 2 + slot.middle - slot.width / 2, y: topOf(slot.row) })),
    paths: routes.map((route) => pathOf(route, width / 2, topOf)),
  };
}

function slotFor(box: Box): Slot {
  return { ...box, above: new Set(), below: new Set(), middle: 0 };
}

function routeOf([from, to]: Link, slots: readonly Slot[], lanes: Map<string, Slot>): Slot[] {
  const [start, end] = [slots[from], slots[to]];
  if (!start || !end) return [];
  const route = [start];
  for (let row = start.row + 1; row <= end.row; row++) {
    const key = `${from} ${row}`;
    const next: Slot = row === end.row ? end : (lanes.get(key) ?? slotFor({ row, width: 0, height: 0 }));
    if (next !== end) lanes.set(key, next);
    const last = route.at(-1) ?? start;
    last.below.add(next);
    next.above.add(last);
    route.push(next);
  }
  return route;
}

/** Sorts each row by the mean place of its neighbours, up and down in turn, so that few links cross. */
function untangle(rows: readonly Slot[][]): void {
  const sortBy = (row: Slot[], side: "above" | "below"): void => {
    const pullOn = (slot: Slot): number =>
      slot[side].size === 0
        ? slot.middle
        : [...slot[side]].reduce((sum, { middle }) => sum + middle, 0) / slot[side].size;
    centre(row.sort((one, other) => pullOn(one) - pullOn(other)));
  };
  for (const row of rows) centre(row);
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    for (const row of rows) sortBy(row, "above");
    for (const row of rows.toReversed()) sortBy(row, "below");
  }
}

function widthOf(row: readonly Slot[]): number {
  return row.reduce((sum, { width }) => sum + width + GAP_ACROSS, -GAP_ACROSS);
}

function centre(row: readonly Slot[]): void {
  let left = -widthOf(row) / 2;
  for (const slot of row) {
    slot.middle = left + slot.width / 2;
    left += slot.width + GAP_ACROSS;
  }
}

/** Straight down within a row, and curved only between rows, where there is no box. */
function pathOf([start, ...rest]: readonly Slot[], axis: number, topOf: (row: number) => number): string {
  if (!start) return "";
  let x = axis + start.middle;
  let path = `M${x} ${topOf(start.row) + start.height}`;
  for (const { row, middle } of rest) {
    const [top, next] = [topOf(row), axis + middle];
    const bend = top - GAP_DOWN * 0.6;
    path += `V${top - GAP_DOWN}C${x} ${bend} ${next} ${bend} ${next} ${top - GAP_DOWN * 0.2}V${top}`;
    x = next;
  }
  return path;
}
