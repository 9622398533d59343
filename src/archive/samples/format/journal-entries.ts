// Rounds as the journal holds them. Within a generation, names are given once and values by how they have changed.

import type { Round } from "../../round.ts";
import type { Layout } from "../layout.ts";
import { NO_ROW, placeInSlab, type Segment } from "../segment.ts";
import { type ByteReader, ByteWriter, CHECKSUM_BYTES, frame, openFrame, unzigzag, zigzag } from "./bytes.ts";
import { isSame } from "./doubles.ts";

// Each change starts with a number, whose remainder by FORMS tells its form, and whose quotient says how much.
const FORMS = 4;
/** So many values are as they were. */
const UNCHANGED = 0;
/** The difference, in ones or in hundredths. */
const WHOLE = 1;
const HUNDREDTHS = 2;
/** The value follows. */
const DOUBLE = 3;
const GREATEST_DIFFERENCE = 2 ** 48;

const inHundredths = (value: number): number => Math.floor(value * 100 + 0.5);

/** It must be given the segments of one open window, and every round of them. */
export class EntryWriter {
  private readonly writer = new ByteWriter();
  private readonly layouts = new Map<Layout, number>();
  private time = 0;
  private segmentNumber = 0;

  get size(): number {
    return this.writer.length;
  }

  /** Writes the segment's newest round. */
  add(segment: Segment): void {
    const { writer } = this;
    const { slabs, newest, previous } = segment;
    const isFirst = previous === NO_ROW;
    writer.signed(segment.number - this.segmentNumber);
    this.segmentNumber = segment.number;
    if (isFirst) this.introduce(segment);
    const slab = slabs.at(newest);
    const row = placeInSlab(newest);
    const slabBefore = slabs.at(isFirst ? newest : previous);
    const rowBefore = placeInSlab(previous);
    const time = slab[row] ?? 0;
    writer.signed(time - this.time);
    this.time = time;

    let unchanged = 0;
    for (let at = 1; at < segment.width; at++) {
      const value = slab[row + at] ?? 0;
      const before = isFirst ? 0 : (slabBefore[rowBefore + at] ?? 0);
      if (isSame(value, before)) {
        unchanged++;
        continue;
      }
      if (unchanged > 0) writer.varint(FORMS * unchanged + UNCHANGED);
      unchanged = 0;
      const code = codeOfChange(value, before);
      writer.varint(code);
      if (code === DOUBLE) writer.double(value);
    }
    if (unchanged > 0) writer.varint(FORMS * unchanged + UNCHANGED);
  }

  /** What has been added since the last. */
  takeEntry(): Buffer {
    const entry = frame(this.writer.written());
    this.writer.length = 0;
    return entry;
  }

  private introduce({ node, layout }: Segment): void {
    const { writer, layouts } = this;
    writer.text(node.name);
    writer.varint(layouts.get(layout) ?? layouts.size);
    if (layouts.has(layout)) return;
    layouts.set(layout, layouts.size);
    writer.text(layout.group);
    writer.varint(layout.names.length);
    for (const name of layout.names) writer.text(name);
  }
}

/** A form is taken only if the reader's own sum gives the value exactly. */
function codeOfChange(value: number, before: number): number {
  const ones = Math.floor(value - before + 0.5);
  if (!(Math.abs(ones) < GREATEST_DIFFERENCE / 100) || (value === 0 && 1 / value < 0)) return DOUBLE;
  if (before + ones === value) return FORMS * zigzag(ones) + WHOLE;
  const hundredths = inHundredths(value - before);
  return (inHundredths(before) + hundredths) / 100 === value ? FORMS * zigzag(hundredths) + HUNDREDTHS : DOUBLE;
}

type Names = Pick<Round, "group" | "names">;
type Source = Names & { readonly node: string; readonly values: Float64Array };
export type JournalledRound = Pick<Round, "node" | "group" | "names" | "time" | "values">;

export class EntryReader {
  private readonly sources: Source[] = [];
  private readonly nameLists: Names[] = [];
  private time = 0;
  private sourceNumber = 0;

  /** A generation's entries must come in order. Throws DamagedError. */
  read(entry: Buffer, take: (round: JournalledRound) => void): void {
    const reader = openFrame(entry);
    while (reader.offset < entry.length - CHECKSUM_BYTES) {
      this.sourceNumber += reader.signed();
      const { node, group, names, values } = this.sources[this.sourceNumber] ?? this.readSource(reader);
      this.time += reader.signed();
      for (let at = 0; at < values.length; ) {
        const code = reader.varint();
        const [form, amount] = [code % FORMS, Math.floor(code / FORMS)];
        if (form === WHOLE) values[at] = (values[at] ?? 0) + unzigzag(amount);
        else if (form === HUNDREDTHS) values[at] = (inHundredths(values[at] ?? 0) + unzigzag(amount)) / 100;
        else if (form === DOUBLE) values[at] = reader.double();
        at += form === UNCHANGED ? amount : 1;
      }
      take({ node, group, names, time: this.time, values });
    }
  }

  private readSource(reader: ByteReader): Source {
    const node = reader.text();
    const { group, names } = this.nameLists[reader.varint()] ?? this.readNames(reader);
    const source = { node, group, names, values: new Float64Array(names.length) };
    this.sources.push(source);
    return source;
  }

  private readNames(reader: ByteReader): Names {
    const group = reader.text();
    const list = { group, names: Array.from({ length: reader.varint() }, () => reader.text()) };
    this.nameLists.push(list);
    return list;
  }
}
