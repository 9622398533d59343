// A run of whole numbers: the first, then how each difference departs from the usual one, in units of a common divisor.

import { Scratch } from "../scratch.ts";
import { type ByteReader, type ByteWriter, unzigzag, zigzag } from "./bytes.ts";
import { readRice, readShift, writeRice, writeShift } from "./rice.ts";

/** Below this, every step of the coding is exact in a double. */
export const INTEGER_LIMIT = 2 ** 48;

const HAS_SLOPE = 1;
const HAS_DIVISOR = 2;
/** Every departure is given. */
const DENSE = 4;
/** Only those that are not 0, each after the number of zeros before it. With neither, all are 0. */
const SPARSE = 8;
const MEDIAN_OF = 9;

const departures = new Scratch();
const zeroRuns = new Scratch();
const picked = new Float64Array(MEDIAN_OF);

export function writeIntegers(writer: ByteWriter, integers: Float64Array, length: number): void {
  if (length > 0) writer.signed(integers[0] ?? 0);
  if (length < 2) return;
  const count = length - 1;
  const codes = departures.atLeast(count);
  const slope = usualDifference(integers, count);
  let nonZero = 0;
  for (let at = 0; at < count; at++) {
    const departure = (integers[at + 1] ?? 0) - (integers[at] ?? 0) - slope;
    codes[at] = zigzag(departure);
    nonZero += Number(departure !== 0);
  }
  const divisor = nonZero > 0 ? divisorOf(codes, count) : 1;
  const form = 2 * nonZero > count ? DENSE : SPARSE;
  writer.byte((slope === 0 ? 0 : HAS_SLOPE) | (divisor > 1 ? HAS_DIVISOR : 0) | (nonZero > 0 ? form : 0));
  if (slope !== 0) writer.signed(slope);
  if (divisor > 1) writer.varint(divisor);
  if (nonZero === 0) return;
  if (divisor > 1) for (let at = 0; at < count; at++) codes[at] = zigzag(unzigzag(codes[at] ?? 0) / divisor);
  if (form === DENSE) writeDense(writer, codes, count);
  else writeSparse(writer, codes, count);
  writer.endBits();
}

/** The median of a few, or 0 if that does nearly as well. */
function usualDifference(integers: Float64Array, count: number): number {
  const size = Math.min(count, MEDIAN_OF);
  for (let filled = 0; filled < size; filled++) {
    const place = ((filled * count) / size) | 0;
    const value = (integers[place + 1] ?? 0) - (integers[place] ?? 0);
    let at = filled;
    for (; at > 0 && (picked[at - 1] ?? 0) > value; at--) picked[at] = picked[at - 1] ?? 0;
    picked[at] = value;
  }
  const hasOneSign = (picked[size >> 3] ?? 0) * (picked[size - 1 - (size >> 3)] ?? 0) > 0;
  return hasOneSign ? (picked[size >> 1] ?? 0) : 0;
}

function divisorOf(codes: Float64Array, count: number): number {
  let divisor = 0;
  for (let at = 0; at < count && divisor !== 1; at++) {
    const size = Math.ceil((codes[at] ?? 0) / 2);
    if (size !== 0 && !Number.isInteger(size / divisor)) divisor = commonDivisor(size, divisor);
  }
  return divisor;
}

function commonDivisor(a: number, b: number): number {
  return b === 0 ? a : commonDivisor(b, a % b);
}

function writeDense(writer: ByteWriter, codes: Float64Array, count: number): void {
  const shift = writeShift(writer, codes, count);
  for (let at = 0; at < count; at++) writeRice(writer, codes[at] ?? 0, shift);
}

function writeSparse(writer: ByteWriter, codes: Float64Array, count: number): void {
  const runs = zeroRuns.atLeast(count);
  let kept = 0;
  for (let at = 0, last = -1; at < count; at++) {
    if (codes[at] === 0) continue;
    runs[kept] = at - last - 1;
    codes[kept++] = (codes[at] ?? 0) - 1;
    last = at;
  }
  writer.varint(kept);
  const runShift = writeShift(writer, runs, kept);
  const codeShift = writeShift(writer, codes, kept);
  for (let at = 0; at < kept; at++) {
    writeRice(writer, runs[at] ?? 0, runShift);
    writeRice(writer, codes[at] ?? 0, codeShift);
  }
}

export function readIntegers(reader: ByteReader, length: number, into: Float64Array, from = 0): void {
  if (length === 0) return;
  let value = reader.signed();
  into[from] = value;
  if (length === 1) return;
  const flags = reader.byte();
  const slope = flags & HAS_SLOPE ? reader.signed() : 0;
  const divisor = flags & HAS_DIVISOR ? reader.varint() : 1;
  const end = from + length;
  let at = from + 1;
  if (flags & DENSE) {
    const shift = readShift(reader);
    for (; at < end; at++) {
      value += slope + divisor * unzigzag(readRice(reader, shift));
      into[at] = value;
    }
  } else if (flags & SPARSE) {
    const kept = reader.varint();
    const runShift = readShift(reader);
    const codeShift = readShift(reader);
    for (let done = 0; done < kept; done++) {
      for (let run = readRice(reader, runShift); run > 0; run--) {
        value += slope;
        into[at++] = value;
      }
      value += slope + divisor * unzigzag(readRice(reader, codeShift) + 1);
      into[at++] = value;
    }
  }
  reader.endBits();
  for (; at < end; at++) {
    value += slope;
    into[at] = value;
  }
}
