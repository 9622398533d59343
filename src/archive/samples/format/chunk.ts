// A chunk: the series of one metric, for a block of nodes, in one window. A directory lets each be read alone.

import { Scratch } from "../scratch.ts";
import { type ByteReader, ByteWriter, frame, openFrame } from "./bytes.ts";
import { readIntegers, writeIntegers } from "./integers.ts";

export interface ChunkEntry {
  readonly node: number;
  /** With its braces; empty for none. */
  readonly instance: string;
  /** For samples: which of the window's timelines they follow. */
  readonly timeline: number;
}

export class ChunkWriter {
  private readonly body = new ByteWriter();
  private readonly instances = new Map<string, number>();
  private readonly entries: (ChunkEntry & { readonly size: number })[] = [];
  private lastSize = 0;

  get seriesCount(): number {
    return this.entries.length;
  }

  add({ node, instance, timeline }: ChunkEntry, write: (writer: ByteWriter) => void): void {
    const { body } = this;
    const from = body.length;
    write(body);
    const size = body.length - from;
    // A size of 0 stands for the same bytes as the series before, as with like nodes' totals.
    const isRepeat = size === this.lastSize && body.repeats(from - size, from);
    if (isRepeat) body.length = from;
    this.lastSize = size;
    if (!this.instances.has(instance)) this.instances.set(instance, this.instances.size);
    this.entries.push({ node, instance, timeline, size: isRepeat ? 0 : size });
  }

  finish(): Buffer {
    const { entries, instances } = this;
    const head = new ByteWriter();
    head.varint(instances.size);
    for (const instance of instances.keys()) head.text(instance);
    head.varint(entries.length);
    const columns = [
      entries.map(({ node }) => node),
      entries.map(({ instance }) => instances.get(instance) ?? 0),
      entries.map(({ timeline }) => timeline),
      entries.map(({ size }) => size),
    ];
    for (const column of columns) writeIntegers(head, new Float64Array(column), column.length);
    return frame(head.written(), this.body.written());
  }
}

export interface StoredEntry extends ChunkEntry {
  /** Where `reader` finds the series. */
  readonly offset: number;
}

const directory = new Scratch();

/** Throws DamagedError. */
export function openChunk(blob: Buffer, visit: (entry: StoredEntry, reader: ByteReader) => void): void {
  const reader = openFrame(blob);
  const instances: string[] = [];
  for (let left = reader.varint(); left > 0; left--) instances.push(reader.text());
  const count = reader.varint();
  const columns = directory.atLeast(4 * count);
  for (let column = 0; column < 4; column++) readIntegers(reader, count, columns, column * count);
  const cell = (column: number, row: number): number => (columns[column * count + row] ?? 0) | 0;
  for (let row = 0, offset = 0, next = reader.offset; row < count; row++) {
    const size = cell(3, row);
    if (size > 0) offset = next;
    next += size;
    visit({ node: cell(0, row), instance: instances[cell(1, row)] ?? "", timeline: cell(2, row), offset }, reader);
  }
}
