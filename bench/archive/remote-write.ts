// Reports as Prometheus's remote write. The bytes of a node's series are made once, and each round only fills them in.

import { SERIES } from "./series.ts";
import { nodeName, type Report } from "./workload.ts";

/** Any time from 1971 to 2109. */
const TIME_BYTES = 6;
const SAMPLE = [0x09, ...new Array<number>(8).fill(0), 0x10, ...new Array<number>(TIME_BYTES).fill(0)];
const SNAPPY_LITERAL = 62 << 2;

interface Blank {
  readonly bytes: Buffer;
  /** Where each series' value goes. A tag and its time follow. */
  readonly offsets: readonly number[];
}

export const prometheusName = ({ group, key }: { group: string; key: string }): string => `${group}_${key}`;

export class RemoteWrite {
  private readonly blanks: Blank[] = [];

  bodyOf(reports: readonly Report[]): Buffer {
    const parts = reports.map((report) => this.fill(report));
    const length = parts.reduce((total, part) => total + part.length, 0);
    // One literal is valid snappy, and costs the receiver less than real compression.
    const header = [
      ...varint(length),
      SNAPPY_LITERAL,
      (length - 1) & 255,
      ((length - 1) >> 8) & 255,
      (length - 1) >> 16,
    ];
    return Buffer.concat([Buffer.from(header), ...parts]);
  }

  private fill({ node, time, values }: Report): Buffer {
    this.blanks[node] ??= blankFor(node);
    const { bytes, offsets } = this.blanks[node];
    const timeBytes = Uint8Array.from(varint(time));
    for (const [position, offset] of offsets.entries()) {
      bytes.writeDoubleLE(values[position] as number, offset);
      bytes.set(timeBytes, offset + 9);
    }
    return bytes;
  }
}

function blankFor(node: number): Blank {
  const bytes: number[] = [];
  const offsets = SERIES.map((series) => {
    const labels = [
      ...label("__name__", prometheusName(series)),
      ...(series.instance === undefined ? [] : label("instance", series.instance)),
      ...label("node", nodeName(node)),
    ];
    bytes.push(...field(1, [...labels, ...field(2, SAMPLE)]));
    return bytes.length - SAMPLE.length + 1;
  });
  return { bytes: Buffer.from(bytes), offsets };
}

function label(name: string, value: string): number[] {
  return field(1, [...field(1, [...Buffer.from(name)]), ...field(2, [...Buffer.from(value)])]);
}

function field(number: number, content: readonly number[]): number[] {
  return [(number << 3) | 2, ...varint(content.length), ...content];
}

function varint(number: number): number[] {
  return number < 128 ? [number] : [(number % 128) + 128, ...varint(Math.floor(number / 128))];
}
