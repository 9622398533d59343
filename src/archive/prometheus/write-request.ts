// The body of a request of remote write 1.0: a protobuf message, packed by Snappy.
//
//   WriteRequest { repeated TimeSeries = 1 }      Label  { string name = 1; string value = 2 }
//   TimeSeries { repeated Label = 1; repeated Sample = 2 }      Sample { double value = 1; int64 timestamp = 2 }

import { compress } from "snappyjs";
import { type Labels, Memo, nodeLabel, type PromSeries, type Sheet } from "./series.ts";

export interface TimedSheet extends Sheet {
  readonly time: number;
  /** Series that have ceased to be, which a receiver is told so that it stops showing their last value. */
  readonly ended: readonly PromSeries[];
}

const FIELD_1 = 0x0a;
const FIELD_2 = 0x12;
const SAMPLE_VALUE = 0x09;
const SAMPLE_TIME = 0x10;
/** The one NaN that means "stale". It goes as bytes, since JavaScript does not keep NaNs apart. */
const STALE_MARK = Buffer.from("020000000000f07f", "hex");
const FIRST_BUFFER_BYTES = 1 << 16;

/** Labels must be in order of name, so those of a series are kept in two parts, between which the node's goes. */
interface EncodedLabels {
  readonly before: Buffer;
  readonly after: Buffer;
}

export class WriteEncoder {
  private readonly ofSeries = new WeakMap<PromSeries, EncodedLabels>();
  private readonly ofNodes = new Memo<Buffer>();
  private buffer = Buffer.allocUnsafe(FIRST_BUFFER_BYTES);
  private length = 0;

  /** A series' own label is stronger than one of `extraLabels`. */
  constructor(private readonly extraLabels: Labels) {}

  encode(sheets: readonly TimedSheet[]): Buffer {
    this.length = 0;
    for (const { node, time, series, values, ended } of sheets) {
      const ofNode = this.ofNodes.get(node, () => labelFields(Object.entries(nodeLabel(node))));
      const timeBytes = Buffer.from([SAMPLE_TIME, ...varint(time)]);
      const sample = field(FIELD_2, Buffer.from([SAMPLE_VALUE]), STALE_MARK, timeBytes);
      const valueAt = sample.length - timeBytes.length - STALE_MARK.length;
      for (const one of ended) this.putSeries(one, ofNode, sample);
      for (const [index, one] of series.entries()) {
        sample.writeDoubleLE((values[index] as number) * one.scale, valueAt);
        this.putSeries(one, ofNode, sample);
      }
    }
    return compress(this.buffer.subarray(0, this.length));
  }

  private putSeries(series: PromSeries, ofNode: Buffer, sample: Buffer): void {
    const { before, after } = this.labelsOf(series);
    const size = before.length + ofNode.length + after.length + sample.length;
    const opening = [FIELD_1, ...varint(size)];
    const needed = this.length + opening.length + size;
    if (needed > this.buffer.length) this.buffer = Buffer.concat([this.buffer], 2 * needed);
    for (const part of [opening, before, ofNode, after, sample]) {
      this.buffer.set(part, this.length);
      this.length += part.length;
    }
  }

  private labelsOf(series: PromSeries): EncodedLabels {
    let encoded = this.ofSeries.get(series);
    if (encoded) return encoded;
    const labels = Object.entries({ ...this.extraLabels, ...series.labels, __name__: series.family.name })
      .filter(([, value]) => value !== "")
      .sort(([a], [b]) => (a < b ? -1 : 1));
    encoded = {
      before: labelFields(labels.filter(([name]) => name < "node")),
      after: labelFields(labels.filter(([name]) => name > "node")),
    };
    this.ofSeries.set(series, encoded);
    return encoded;
  }
}

function labelFields(labels: readonly (readonly [string, string])[]): Buffer {
  return Buffer.concat(
    labels.map(([name, value]) =>
      field(FIELD_1, field(FIELD_1, Buffer.from(name)), field(FIELD_2, Buffer.from(value))),
    ),
  );
}

function field(tag: number, ...parts: readonly Buffer[]): Buffer {
  const size = parts.reduce((total, part) => total + part.length, 0);
  return Buffer.concat([Buffer.from([tag, ...varint(size)]), ...parts]);
}

/** By division, since a time has more than the 32 bits that shifts work on. */
function varint(number: number): number[] {
  const bytes: number[] = [];
  let rest = Math.floor(number);
  for (; rest >= 128; rest = Math.floor(rest / 128)) bytes.push(128 + (rest % 128));
  bytes.push(rest);
  return bytes;
}
