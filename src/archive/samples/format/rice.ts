// Rice codes: a number's high part in unary, then its `shift` low bits. An outlier escapes, and gives its own length.

import { type ByteReader, type ByteWriter, WORD_BITS } from "./bytes.ts";

const ESCAPE = 10;
const LENGTH_BITS = 6;
const SAMPLE_SIZE = 32;
const POWERS = Float64Array.from({ length: 64 }, (_, exponent) => 2 ** exponent);
const lengths = new Uint32Array(POWERS.length);

const powerOf2 = (exponent: number): number => POWERS[exponent] ?? 0;

function bitLength(value: number): number {
  return value < 2 ** 32 ? 32 - Math.clz32(value) : 64 - Math.clz32(value / 2 ** 32);
}

/** Chooses a shift for the numbers, by a sample of them, and writes it. */
export function writeShift(writer: ByteWriter, numbers: Float64Array, count: number): number {
  const stride = Math.ceil(count / SAMPLE_SIZE);
  const sampled = Math.ceil(count / stride);
  lengths.fill(0);
  for (let at = 0; at < count; at += stride) {
    const length = bitLength(numbers[at] ?? 0);
    lengths[length] = (lengths[length] ?? 0) + 1;
  }
  // The median finds the scale whatever the outliers; the best shift is its length, or one less.
  let median = 0;
  for (let seen = lengths[0] ?? 0; 2 * seen < sampled; seen += lengths[median] ?? 0) median++;
  const lesser = Math.max(median - 1, 0);
  const scale = 1 / powerOf2(lesser);
  let savedBits = -sampled;
  for (let at = 0; at < count; at += stride)
    savedBits += (Math.min(((numbers[at] ?? 0) * scale) >>> 0, ESCAPE) + 1) >> 1;
  const shift = savedBits > 0 ? lesser + 1 : lesser;
  writer.bits(shift, LENGTH_BITS);
  return shift;
}

export const readShift = (reader: ByteReader): number => reader.bits(LENGTH_BITS);

export function writeRice(writer: ByteWriter, value: number, shift: number): void {
  const low = value | 0;
  const high = low >>> shift;
  if (low === value && high < ESCAPE && high + shift < WORD_BITS) {
    writer.bits((1 << shift) | (low & ((1 << shift) - 1)), high + 1 + shift);
  } else {
    writeLongRice(writer, value, shift);
  }
}

function writeLongRice(writer: ByteWriter, value: number, shift: number): void {
  const high = Math.floor(value / powerOf2(shift));
  writer.bits(1, Math.min(high, ESCAPE) + 1);
  const length = high < ESCAPE ? shift : bitLength(value);
  if (high >= ESCAPE) writer.bits(length, LENGTH_BITS);
  for (let left = length; left > 0; left -= WORD_BITS) {
    const count = Math.min(left, WORD_BITS);
    writer.bits(Math.floor(value / powerOf2(left - count)) & ((1 << count) - 1), count);
  }
}

export function readRice(reader: ByteReader, shift: number): number {
  const word = reader.peek();
  const high = Math.clz32(word);
  if (high >= ESCAPE || high + shift >= WORD_BITS) return readLongRice(reader, high, shift);
  reader.skipBits(high + 1 + shift);
  // The bit that ends the unary part is read along with the low bits, and stands for 1 of the high part.
  return ((high - 1) << shift) + (word >>> (31 - high - shift));
}

function readLongRice(reader: ByteReader, high: number, shift: number): number {
  reader.skipBits(high + 1);
  let value = high < ESCAPE ? high : 0;
  for (let left = high < ESCAPE ? shift : reader.bits(LENGTH_BITS); left > 0; left -= WORD_BITS) {
    const count = Math.min(left, WORD_BITS);
    value = value * powerOf2(count) + reader.bits(count);
  }
  return value;
}
