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
  private readonly lastOfNode = new Map<number, Timeline>();
  private readonly byHash = new Map<number, Timeline>();

  /** Numbers stay valid as more are added. */
  numberOf(node: number, points: Points): number {
    const last = this.lastOfNode.get(node);
    if (last && follows(points, last)) return last.number;
    const timeline = this.find(points);
    this.lastOfNode.set(node, timeline);
    return timeline.number;
  }

  finish(): Buffer {
    const head = new ByteWriter();
    head.varint(this.sizes.length);
    for (const column of [this.lengths, this.sizes]) writeIntegers(head, new Float64Array(column), column.length);
    return frame(head.written(), this.body.written());
  }

  private find(points: Points): Timeline {
    const { times, length } = points;
    const first = times[0] ?? 0;
    let hash = first;
    for (let at = 1; at < length; at++) hash += ((times[at] ?? 0) - first) * at;
    const known = this.byHash.get(hash);
    if (known && follows(points, known)) return known;
    const timeline = { number: this.sizes.length, times: times.slice(0, length) };
    const from = this.body.length;
    writeIntegers(this.body, times, length);
    this.sizes.push(this.body.length - from);
    this.lengths.push(length);
    this.byHash.set(hash, timeline);
    return timeline;
  }
}

function follows(points: Points, { times }: Timeline): boolean {
  const own = points.times;
  if (points.length !== times.length) return false;
  for (let at = 0; at < times.length; at++) if (own[at] !== times[at]) return false;
  return true;
}

export class Timelines {
  private readonly reader: ByteReader;
  private readonly lengths: Float64Array;
  private readonly offsets: Float64Array;
  /** A timeline is kept from its second use on. */
  private readonly decoded = new Map<number, Float64Array | undefined>();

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
    const known = this.decoded.get(number);
    if (known) {
      points.times.set(known, from);
      return from;
    }
    this.reader.offset = (this.offsets[number] ?? 0) | 0;
    readIntegers(this.reader, length, points.times, from);
    this.decoded.set(number, this.decoded.has(number) ? points.times.slice(from, from + length) : undefined);
    return from;
  }
}
