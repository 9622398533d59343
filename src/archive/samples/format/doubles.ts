// A run of doubles, exactly: as whole numbers if they are all short decimals, else by how their bits change.

import { Scratch } from "../scratch.ts";
import type { ByteReader, ByteWriter } from "./bytes.ts";
import { INTEGER_LIMIT, readIntegers, writeIntegers } from "./integers.ts";

const MOST_PLACES = 15;
/** In place of a number of decimal places. */
export const NOT_DECIMAL = MOST_PLACES + 1;
const ALL_ALIKE = MOST_PLACES + 2;
const SCALES = Float64Array.from({ length: MOST_PLACES + 1 }, (_, places) => Number(`1e${places}`));

const integers = new Scratch();
const current = new DataView(new ArrayBuffer(8));
const previous = new Uint8Array(8);

export const scaleOf = (places: number): number => SCALES[places] ?? 1;
export const scaled = (value: number, scale: number): number => Math.floor(value * scale + 0.5);

/** Tells 0 from -0, as `Object.is` does, in a fraction of the time. NaN is the same as nothing. */
export const isSame = (a: number, b: number): boolean => a === b && (a !== 0 || 1 / a === 1 / b);

function fits(value: number, scale: number): boolean {
  const integer = scaled(value, scale);
  return integer / scale === value && Math.abs(integer) < INTEGER_LIMIT && (value !== 0 || 1 / value > 0);
}

/** The fewest decimal places, from `least` on, that give the value exactly; or NOT_DECIMAL. */
function placesOf(value: number, least: number): number {
  let places = least;
  while (places < NOT_DECIMAL && !fits(value, scaleOf(places))) places++;
  return places;
}

/** Puts the values into `into` as whole numbers, and gives the places that this took; or NOT_DECIMAL. */
export function toIntegers(values: Float64Array, length: number, into: Float64Array, least = 0): number {
  const scale = scaleOf(least);
  for (let at = 0; at < length; at++) {
    const value = values[at] ?? 0;
    if (!fits(value, scale)) {
      const places = placesOf(value, least);
      return places === NOT_DECIMAL ? places : toIntegers(values, length, into, places);
    }
    into[at] = scaled(value, scale);
  }
  return least;
}

export function writeDoubles(writer: ByteWriter, values: Float64Array, length: number): void {
  const first = values[0] ?? 0;
  let alike = 1;
  while (alike < length && isSame(values[alike] ?? 0, first)) alike++;
  const count = alike === length ? 1 : length;
  const whole = integers.atLeast(count);
  const places = toIntegers(values, count, whole);
  writer.byte(count < length ? ALL_ALIKE + places : places);
  if (places === NOT_DECIMAL) writeChanges(writer, values, count);
  else writeIntegers(writer, whole, count);
}

export function readDoubles(reader: ByteReader, length: number, into: Float64Array, from = 0): void {
  const form = reader.byte();
  const [places, count] = form < ALL_ALIKE ? [form, length] : [form - ALL_ALIKE, 1];
  if (places === NOT_DECIMAL) {
    readChanges(reader, count, into, from);
  } else {
    readIntegers(reader, count, into, from);
    const scale = scaleOf(places);
    if (places > 0) for (let at = from; at < from + count; at++) into[at] = (into[at] ?? 0) / scale;
  }
  if (count < length) into.fill(into[from] ?? 0, from, from + length);
}

/** For each value, a bit for whether it has changed; if so, a mask of the bytes that have, and those bytes. */
function writeChanges(writer: ByteWriter, values: Float64Array, length: number): void {
  previous.fill(0);
  for (let at = 0; at < length; at++) {
    current.setFloat64(0, values[at] ?? 0);
    let mask = 0;
    for (let byte = 0; byte < 8; byte++) if (current.getUint8(byte) !== previous[byte]) mask |= 1 << byte;
    if (mask === 0) writer.bits(0, 1);
    else writer.bits(256 | mask, 9);
    for (let byte = 0; byte < 8; byte++) {
      previous[byte] = current.getUint8(byte);
      if (mask & (1 << byte)) writer.bits(current.getUint8(byte), 8);
    }
  }
  writer.endBits();
}

function readChanges(reader: ByteReader, length: number, into: Float64Array, from: number): void {
  current.setFloat64(0, 0);
  for (let at = from; at < from + length; at++) {
    const mask = reader.bits(1) ? reader.bits(8) : 0;
    for (let byte = 0; byte < 8; byte++) if (mask & (1 << byte)) current.setUint8(byte, reader.bits(8));
    into[at] = current.getFloat64(0);
  }
  reader.endBits();
}
