// The roll-up of one series in one window: which steps have samples, how many, their least, greatest and sum.

import type { Cells } from "../cells.ts";
import { Scratch } from "../scratch.ts";
import type { ByteReader, ByteWriter } from "./bytes.ts";
import { isSame, NOT_DECIMAL, readDoubles, scaled, scaleOf, toIntegers, writeDoubles } from "./doubles.ts";
import { INTEGER_LIMIT, readIntegers, writeIntegers } from "./integers.ts";

export interface Grid {
  readonly start: number;
  readonly stepMs: number;
}

/** In place of a number of decimal places: in each step, all samples are alike. */
const FLAT = NOT_DECIMAL + 1;
/** A sum of decimals is a decimal, but for the error of adding doubles. This much of that is taken off. */
const SUM_ERROR = 1e-13;

const slots = new Scratch();
const wholeLows = new Scratch();
const spreads = new Scratch();
const excesses = new Scratch();

export function writeCells(writer: ByteWriter, cells: Cells, { start, stepMs }: Grid): void {
  const { length, times, counts, lows, highs, sums } = cells;
  const numbers = slots.atLeast(length);
  let isFlat = true;
  for (let at = 0; at < length; at++) {
    numbers[at] = ((times[at] ?? 0) - start) / stepMs;
    isFlat &&= isSame(lows[at] ?? 0, highs[at] ?? 0);
  }
  writer.varint(length);
  writeIntegers(writer, numbers, length);
  writeIntegers(writer, counts, length);
  const form = isFlat ? FLAT : asIntegers(cells, 0);
  writer.byte(form);
  if (form === FLAT) writeDoubles(writer, lows, length);
  else if (form === NOT_DECIMAL) for (const column of [lows, highs, sums]) writeDoubles(writer, column, length);
  else for (const column of [wholeLows, spreads, excesses]) writeIntegers(writer, column.atLeast(length), length);
}

/** What the sum would be if the mean lay half-way, which leaves a small number to store. */
const likelySum = (count: number, low: number, spread: number): number => count * (low + Math.floor(spread / 2));

/** Fills the three columns of whole numbers, and gives the decimal places that this took; or NOT_DECIMAL. */
function asIntegers(cells: Cells, least: number): number {
  const { length, counts, sums } = cells;
  const [lows, highs, excess] = [wholeLows.atLeast(length), spreads.atLeast(length), excesses.atLeast(length)];
  if (least === NOT_DECIMAL) return least;
  const places = Math.max(toIntegers(cells.lows, length, lows, least), toIntegers(cells.highs, length, highs, least));
  if (places > least) return asIntegers(cells, places);
  const scale = scaleOf(places);
  for (let at = 0; at < length; at++) {
    const count = counts[at] ?? 0;
    const low = lows[at] ?? 0;
    const spread = (highs[at] ?? 0) - low;
    const sum = scaled(sums[at] ?? 0, scale);
    const allowed = SUM_ERROR * count * (Math.abs(low) + spread);
    if (Math.abs(sum - (sums[at] ?? 0) * scale) > allowed) return asIntegers(cells, places + 1);
    highs[at] = spread;
    excess[at] = sum - likelySum(count, low, spread);
    if (!(Math.max(spread, Math.abs(excess[at] ?? 0)) < INTEGER_LIMIT)) return NOT_DECIMAL;
  }
  return places;
}

export function readCells(reader: ByteReader, cells: Cells, { start, stepMs }: Grid): void {
  const length = reader.varint();
  const from = cells.extend(length);
  const { times, counts, lows, highs, sums } = cells;
  readIntegers(reader, length, times, from);
  readIntegers(reader, length, counts, from);
  for (let at = from; at < cells.length; at++) times[at] = start + (times[at] ?? 0) * stepMs;
  const form = reader.byte();
  if (form === FLAT) {
    readDoubles(reader, length, lows, from);
    for (let at = from; at < cells.length; at++) {
      highs[at] = lows[at] ?? 0;
      sums[at] = (counts[at] ?? 0) * (lows[at] ?? 0);
    }
  } else if (form === NOT_DECIMAL) {
    for (const column of [lows, highs, sums]) readDoubles(reader, length, column, from);
  } else {
    for (const column of [lows, highs, sums]) readIntegers(reader, length, column, from);
    const scale = scaleOf(form);
    for (let at = from; at < cells.length; at++) {
      const low = lows[at] ?? 0;
      const spread = highs[at] ?? 0;
      lows[at] = low / scale;
      highs[at] = (low + spread) / scale;
      sums[at] = (likelySum(counts[at] ?? 0, low, spread) + (sums[at] ?? 0)) / scale;
    }
  }
}
