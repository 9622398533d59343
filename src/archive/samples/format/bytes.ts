// Bytes, bits and variable-length numbers, and the frame that gives a BLOB its version and checksum.

import { crc32 } from "node:zlib";

const FORMAT_VERSION = 1;
export const CHECKSUM_BYTES = 4;
/** The most bits that are moved at once. */
export const WORD_BITS = 23;

/** A stored BLOB is not what was written. */
export class DamagedError extends Error {}

/** 0, -1, 1, -2... as 0, 1, 2, 3... */
export const zigzag = (value: number): number => Math.abs(2 * value + 0.5) - 0.5;

export function unzigzag(code: number): number {
  const half = Math.floor(code / 2);
  // Without a branch, since the sign is as good as random.
  return half - (code - 2 * half) * code;
}

const viewOf = (buffer: Buffer): DataView => new DataView(buffer.buffer, buffer.byteOffset, buffer.length);

export class ByteWriter {
  length = 0;
  private buffer = Buffer.allocUnsafe(256);
  private view = viewOf(this.buffer);
  private pending = 0;
  private pendingBits = 0;

  byte(value: number): void {
    this.reserve(1);
    this.buffer[this.length++] = value;
  }

  varint(value: number): void {
    this.reserve(8);
    const { buffer } = this;
    let rest = value;
    for (; rest >= 128; rest = Math.floor(rest / 128)) buffer[this.length++] = rest | 128;
    buffer[this.length++] = rest;
  }

  signed(value: number): void {
    this.varint(zigzag(value));
  }

  double(value: number): void {
    this.reserve(8);
    this.view.setFloat64(this.length, value);
    this.length += 8;
  }

  bytes(source: Uint8Array): void {
    this.reserve(source.length);
    this.buffer.set(source, this.length);
    this.length += source.length;
  }

  text(value: string): void {
    const bytes = Buffer.from(value);
    this.varint(bytes.length);
    this.bytes(bytes);
  }

  /** At most WORD_BITS. `endBits` must follow before anything but bits. */
  bits(value: number, count: number): void {
    const word = (this.pending << count) | value;
    const total = this.pendingBits + count;
    this.reserve(4);
    // All four bytes are written, so that no branch depends on the data. Only the full ones count.
    this.view.setInt32(this.length, word << (32 - total));
    this.length += total >> 3;
    this.pendingBits = total & 7;
    this.pending = word & ((1 << this.pendingBits) - 1);
  }

  endBits(): void {
    if (this.pendingBits > 0) this.bits(0, 8 - this.pendingBits);
  }

  /** Whether the bytes from `from` to the end equal as many at `earlier`. */
  repeats(earlier: number, from: number): boolean {
    for (let at = from; at < this.length; at++) {
      if (this.buffer[at] !== this.buffer[earlier + at - from]) return false;
    }
    return true;
  }

  /** Valid until the next write. */
  written(): Buffer {
    return this.buffer.subarray(0, this.length);
  }

  private reserve(count: number): void {
    if (this.length + count > this.buffer.length) this.grow(count);
  }

  private grow(count: number): void {
    const larger = Buffer.allocUnsafe(2 * (this.length + count));
    this.buffer.copy(larger, 0, 0, this.length);
    this.buffer = larger;
    this.view = viewOf(larger);
  }
}

export class ByteReader {
  private readonly view: DataView;
  private usedBits = 0;

  /** Bits are read four bytes at a time; in a frame, the checksum makes room for that. */
  constructor(
    private readonly buffer: Buffer,
    public offset = 0,
  ) {
    this.view = viewOf(buffer);
  }

  byte(): number {
    return this.view.getUint8(this.offset++);
  }

  varint(): number {
    let value = 0;
    for (let weight = 1; ; weight *= 128) {
      const byte = this.byte();
      value += (byte & 127) * weight;
      if (byte < 128) return value;
    }
  }

  signed(): number {
    return unzigzag(this.varint());
  }

  double(): number {
    this.offset += 8;
    return this.view.getFloat64(this.offset - 8);
  }

  text(): string {
    const length = this.varint();
    this.offset += length;
    return this.buffer.toString("utf8", this.offset - length, this.offset);
  }

  /** The next bits from the top down, of which at least WORD_BITS are real. */
  peek(): number {
    return this.view.getInt32(this.offset) << this.usedBits;
  }

  skipBits(count: number): void {
    const total = this.usedBits + count;
    this.offset += total >> 3;
    this.usedBits = total & 7;
  }

  bits(count: number): number {
    const value = (this.peek() >>> 1) >>> (31 - count);
    this.skipBits(count);
    return value;
  }

  endBits(): void {
    this.skipBits(-this.usedBits & 7);
  }
}

export function frame(...parts: Uint8Array[]): Buffer {
  const blob = Buffer.concat([Buffer.of(FORMAT_VERSION), ...parts, Buffer.alloc(CHECKSUM_BYTES)]);
  const end = blob.length - CHECKSUM_BYTES;
  blob.writeUInt32BE(crc32(blob.subarray(0, end)), end);
  return blob;
}

/** Reads what `frame` was given. */
export function openFrame(blob: Buffer): ByteReader {
  const end = blob.length - CHECKSUM_BYTES;
  if (end < 1 || blob.readUInt32BE(end) !== crc32(blob.subarray(0, end))) {
    throw new DamagedError("its checksum is wrong");
  }
  if (blob[0] !== FORMAT_VERSION) throw new DamagedError(`its format, version ${blob[0]}, is not known`);
  return new ByteReader(blob, 1);
}
