// The times of a window's samples. Series that were read at the same times share one timeline.

import type { Points } from "../points.ts";
import { type ByteReader, ByteWriter, frame, openFrame } from "./bytes.ts";
import { readIntegers, writeIntegers } from "./integers.ts";

interface Timeline {
  readonly number: number;
  readonly times: Float64Array;
}

export class TimelinesWriter {
  private readonly body = new ByteWriter();
  private readonly sizes: number[] = [];
  private readonly lengths: number[] = [];
  private readonly byHash = new Map<number, Timeline>();

  /** Numbers stay valid as more are added. */
  numberOf({ times, length }: Points): number {
    let hash = length;
    for (let at = 0; at < length; at++) hash = (Math.imul(hash, 31) + ((times[at] ?? 0) | 0)) | 0;
    const known = this.byHash.get(hash);
    if (known?.times.length === length && startsWith(times, known.times)) return known.number;
    const number = this.sizes.length;
    const from = this.body.length;
    writeIntegers(this.body, times, length);
    this.sizes.push(this.body.length - from);
    this.lengths.push(length);
    this.byHash.set(hash, { number, times: times.slice(0, length) });
    return number;
  }

  finish(): Buffer {
    const head = new ByteWriter();
    head.varint(this.sizes.length);
    for (const column of [this.lengths, this.sizes]) writeIntegers(head, new Float64Array(column), column.length);
    return frame(head.written(), this.body.written());
  }
}

function startsWith(times: Float64Array, start: Float64Array): boolean {
  for (let at = 0; at < start.length; at++) if (times[at] !== start[at]) return false;
  return true;
}

export class Timelines {
  private readonly reader: ByteReader;
  private readonly lengths: Float64Array;
  private readonly offsets: Float64Array;

  /** Throws DamagedError. */
  constructor(blob: Buffer) {
    this.reader = openFrame(blob);
    const count = this.reader.varint();
    this.lengths = new Float64Array(count);
    this.offsets = new Float64Array(count + 1);
    readIntegers(this.reader, count, this.lengths);
    readIntegers(this.reader, count, this.offsets, 1);
    this.offsets[0] = this.reader.offset;
    for (let at = 1; at < count; at++) this.offsets[at] = (this.offsets[at] ?? 0) + (this.offsets[at - 1] ?? 0);
  }

  /** Adds points at these times, and gives the place of the first, for their values. */
  addTo(points: Points, number: number): number {
    const length = (this.lengths[number] ?? 0) | 0;
    const from = points.extend(length);
    this.reader.offset = (this.offsets[number] ?? 0) | 0;
    readIntegers(this.reader, length, points.times, from);
    return from;
  }
}
