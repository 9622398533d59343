// Times a transfer where it arrives, and keeps none of it.

import type { Readable } from "node:stream";
import type { Clock } from "../../base/clock.ts";
import type { TransferReceipt } from "../../contracts/links.ts";

/** So many bytes had arrived by then. */
export interface Mark {
  readonly ms: number;
  readonly bytes: number;
}

// Bounds the marks of a sender of tiny pieces.
const MARK_SPACING_MS = 0.2;

/** Leaves the stream paused if it is cut short by a bound. */
export function timeArrival(
  data: Readable,
  most: { readonly bytes: number; readonly ms: number },
  clock: Clock,
): Promise<TransferReceipt> {
  return new Promise((resolve) => {
    const marks: Mark[] = [];
    let bytes = 0;
    const finish = (): void => {
      timer.cancel();
      data.off("data", count).off("end", finish).off("close", finish).pause();
      resolve({ bytes, bytesPerSecond: steadyRate(marks, { ms: clock.monotonic(), bytes }) });
    };
    const count = (piece: Buffer): void => {
      const ms = clock.monotonic();
      bytes += piece.length;
      if (ms - (marks.at(-1)?.ms ?? Number.NEGATIVE_INFINITY) >= MARK_SPACING_MS) marks.push({ ms, bytes });
      if (bytes > most.bytes) finish();
    };
    const timer = clock.after(most.ms, finish);
    data.on("data", count).on("end", finish).on("close", finish);
  });
}

/**
 * Bytes a second, without the first half of the bytes, which holds slow start and a shaper's burst. Data that waited
 * for a lost packet or a busy reader comes in a rush, and a span that began within one would look too fast. So of the
 * spans that begin in the third quarter, the slowest counts.
 */
export function steadyRate(marks: readonly Mark[], end: Mark): number | null {
  const early = marks.filter(({ bytes }) => bytes <= 0.75 * end.bytes);
  const inThirdQuarter = early.filter(({ bytes }) => bytes >= 0.5 * end.bytes);
  let slowest = Number.POSITIVE_INFINITY;
  for (const { ms, bytes } of inThirdQuarter.length > 0 ? inThirdQuarter : early.slice(-1)) {
    slowest = Math.min(slowest, (1000 * (end.bytes - bytes)) / (end.ms - ms));
  }
  return Number.isFinite(slowest) ? slowest : null;
}
