// What waits for one receiver. Prometheus refuses a whole request for one sample that is too old or out of order, so
// samples that might be travel apart from the rest.

import type { PromSeries, Sheet } from "./series.ts";
import type { TimedSheet } from "./write-request.ts";

/**
 * In the order in which they are sent, which keeps each series in order of time as far as it came so.
 * - old: from before what Prometheus holds open
 * - unsure: from a spool, while it is not known what the head sent before it started
 * - live: newer than all before it
 * - overtaken: a later sample of its series has come already
 */
const LANES = ["old", "unsure", "live", "overtaken"] as const;
type Lane = (typeof LANES)[number];

export interface Batch {
  readonly lane: Lane;
  readonly sheets: readonly TimedSheet[];
  readonly samples: number;
}

export interface Arrival extends Sheet {
  /** The sensor. Each of its rounds replaces the last, unless it is partial. */
  readonly group: string;
  readonly partial?: boolean;
  readonly time: number;
  readonly replayed: boolean;
}

interface Stream {
  newest: number;
  series: readonly PromSeries[];
  hasBeenLive: boolean;
}

type Waiting = TimedSheet & { readonly lane: Lane };

export const BATCH_SAMPLES = 5000;
// Prometheus takes nothing from over an hour before its newest sample.
const OLD_MS = 50 * 60_000;
const NONE: readonly PromSeries[] = [];

const sizeOf = ({ series, ended }: TimedSheet): number => series.length + ended.length;

export class WriteQueue {
  samples = 0;
  private waiting: (Waiting | undefined)[] = [];
  private first = 0;
  private readonly streams = new Map<string, Map<string, Stream>>();

  add(arrival: Arrival, now: number): void {
    const { node, time, series, values, replayed } = arrival;
    const stream = this.streamOf(arrival);
    stream.hasBeenLive ||= !replayed;
    let lane: Lane = stream.hasBeenLive ? "live" : "unsure";
    if (time < now - OLD_MS) lane = "old";
    let ended = NONE;
    if (time <= stream.newest) {
      lane = "overtaken";
    } else if (arrival.partial) {
      stream.newest = time;
    } else {
      ended = missingFrom(series, stream.series);
      stream.newest = time;
      stream.series = series;
    }
    const sheet = { node, time, series, values, ended, lane };
    if (sizeOf(sheet) === 0) return;
    this.waiting.push(sheet);
    this.samples += sizeOf(sheet);
  }

  /** Takes about a batch's worth of the oldest: one request for each lane that has any. */
  take(): Batch[] {
    const taken = this.shiftUntil(Math.max(0, this.samples - BATCH_SAMPLES));
    return LANES.map((lane) => {
      const sheets = taken.filter((sheet) => sheet.lane === lane);
      return { lane, sheets, samples: sheets.reduce((total, sheet) => total + sizeOf(sheet), 0) };
    }).filter(({ samples }) => samples > 0);
  }

  /** Gives up the oldest beyond `limit`, and says how many samples those were. */
  trimTo(limit: number): number {
    const before = this.samples;
    if (before > limit) this.shiftUntil(limit);
    return before - this.samples;
  }

  private shiftUntil(samplesLeft: number): Waiting[] {
    const taken: Waiting[] = [];
    while (this.samples > samplesLeft) {
      const sheet = this.waiting[this.first] as Waiting;
      this.waiting[this.first++] = undefined;
      this.samples -= sizeOf(sheet);
      taken.push(sheet);
    }
    // Array's own shift would move all the rest each time.
    if (this.first > this.waiting.length / 2) {
      this.waiting = this.waiting.slice(this.first);
      this.first = 0;
    }
    return taken;
  }

  private streamOf({ node, group }: Arrival): Stream {
    const ofNode = this.streams.get(node) ?? new Map<string, Stream>();
    const stream = ofNode.get(group) ?? { newest: Number.NEGATIVE_INFINITY, series: NONE, hasBeenLive: false };
    this.streams.set(node, ofNode.set(group, stream));
    return stream;
  }
}

function missingFrom(now: readonly PromSeries[], before: readonly PromSeries[]): readonly PromSeries[] {
  if (now === before || before.every((series, index) => series === now[index])) return NONE;
  const keys = new Set(now.map(({ key }) => key));
  return before.filter(({ key }) => !keys.has(key));
}
