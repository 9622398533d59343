// Rounds as the journal holds them. Within a generation, names are given once and values by how they have changed.

import { constants, deflateRawSync, inflateRawSync } from "node:zlib";
import type { Round } from "../../round.ts";
import type { Segment } from "../open-window.ts";
import { ByteReader, ByteWriter, contentOf, frame, unzigzag, zigzag } from "./bytes.ts";
import { NOT_DECIMAL, placesOf, scaled, scaleOf } from "./doubles.ts";

const UNCHANGED = 0;
const DOUBLE = 1;
/** The decimal places follow, and the whole value in them. */
const DECIMAL = 2;
/** From here on, the difference in the places that were last given. */
const FIRST_DIFFERENCE = 3;

/** A node's rounds with the same names. */
interface Source {
  readonly values: Float64Array;
  readonly places: Uint8Array;
}

const newSource = (width: number): Source => ({
  values: new Float64Array(width),
  places: new Uint8Array(width).fill(NOT_DECIMAL),
});

export class EntryWriter {
  private readonly writer = new ByteWriter();
  private readonly sources = new Map<Segment, Source & { readonly number: number }>();
  private readonly nameLists = new Map<readonly string[], number>();
  private time = 0;

  get size(): number {
    return this.writer.length;
  }

  /** Writes the segment's newest round. */
  add(segment: Segment): void {
    const { writer } = this;
    const known = this.sources.get(segment);
    writer.varint(known?.number ?? this.sources.size);
    const { values, places } = known ?? this.introduce(segment);
    const { rows, end } = segment;
    const first = end - values.length;
    const time = rows[first - 1] ?? 0;
    writer.signed(time - this.time);
    this.time = time;
    for (let at = 0; at < values.length; at++) {
      const value = rows[first + at] ?? 0;
      const before = values[at] ?? 0;
      values[at] = value;
      if (Object.is(value, before)) writer.byte(UNCHANGED);
      else places[at] = writeChange(writer, value, before, places[at] ?? NOT_DECIMAL);
    }
  }

  /** What has been added since the last. */
  takeEntry(): Buffer {
    const entry = frame(deflateRawSync(this.writer.written(), { strategy: constants.Z_RLE }));
    this.writer.length = 0;
    return entry;
  }

  private introduce(segment: Segment): Source {
    const { writer, nameLists } = this;
    const { names, group } = segment.layout;
    writer.text(segment.node.name);
    writer.varint(nameLists.get(names) ?? nameLists.size);
    if (!nameLists.has(names)) {
      nameLists.set(names, nameLists.size);
      writer.text(group);
      writer.varint(names.length);
      for (const name of names) writer.text(name);
    }
    const { values, places } = newSource(names.length);
    const source = { values, places, number: this.sources.size };
    this.sources.set(segment, source);
    return source;
  }
}

function writeChange(writer: ByteWriter, value: number, before: number, placesBefore: number): number {
  const places = placesOf(value, placesBefore === NOT_DECIMAL ? 0 : placesBefore);
  const scale = scaleOf(places);
  if (places === NOT_DECIMAL) {
    writer.byte(DOUBLE);
    writer.double(value);
  } else if (places === placesBefore) {
    writer.varint(FIRST_DIFFERENCE + zigzag(scaled(value, scale) - scaled(before, scale)));
  } else {
    writer.byte(DECIMAL);
    writer.byte(places);
    writer.signed(scaled(value, scale));
  }
  return places;
}

type Names = Pick<Round, "group" | "names">;
export type JournalledRound = Pick<Round, "node" | "group" | "names" | "time" | "values">;

export class EntryReader {
  private readonly sources: (Source & Names & { readonly node: string })[] = [];
  private readonly nameLists: Names[] = [];
  private time = 0;

  /** A generation's entries must come in order. Throws DamagedError. */
  read(entry: Buffer, take: (round: JournalledRound) => void): void {
    const bytes = inflateRawSync(contentOf(entry));
    const reader = new ByteReader(bytes);
    while (reader.offset < bytes.length) {
      const { node, group, names, values, places } = this.sources[reader.varint()] ?? this.readSource(reader);
      this.time += reader.signed();
      for (let at = 0; at < values.length; at++) {
        const code = reader.varint();
        if (code === UNCHANGED) continue;
        if (code === DECIMAL) places[at] = reader.byte();
        const scale = scaleOf(places[at] ?? 0);
        if (code === DOUBLE) values[at] = reader.double();
        else if (code === DECIMAL) values[at] = reader.signed() / scale;
        else values[at] = (scaled(values[at] ?? 0, scale) + unzigzag(code - FIRST_DIFFERENCE)) / scale;
      }
      take({ node, group, names, time: this.time, values });
    }
  }

  private readSource(reader: ByteReader): Source & Names & { readonly node: string } {
    const node = reader.text();
    const names = this.nameLists[reader.varint()] ?? this.readNames(reader);
    const source = { node, ...names, ...newSource(names.names.length) };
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
