// Which messages of one sender have arrived. Replays come out of order, so this keeps ranges, not a high-water mark.

import type { Envelope } from "../contracts/envelope.ts";

interface Range {
  first: number;
  last: number;
}

// Beyond these the oldest is forgotten, and a duplicate of it gets through; the store refuses a repeated event.
const MAX_INCARNATIONS = 4;
const MAX_RANGES = 64;

export class SeenMessages {
  private readonly incarnations = new Map<string, Range[]>();

  has({ incarnation, sequence }: Envelope): boolean {
    const ranges = this.incarnations.get(incarnation) ?? [];
    const nearest = ranges.findLast((range) => range.first <= sequence);
    return nearest !== undefined && sequence <= nearest.last;
  }

  /** The envelope must be new. */
  add({ incarnation, sequence }: Envelope): void {
    const ranges = this.rangesOf(incarnation);
    const index = ranges.findLastIndex((range) => range.first <= sequence);
    const before = ranges[index];
    const after = ranges[index + 1];
    if (before?.last === sequence - 1 && after?.first === sequence + 1) {
      before.last = after.last;
      ranges.splice(index + 1, 1);
    } else if (before?.last === sequence - 1) {
      before.last = sequence;
    } else if (after?.first === sequence + 1) {
      after.first = sequence;
    } else {
      ranges.splice(index + 1, 0, { first: sequence, last: sequence });
      if (ranges.length > MAX_RANGES) ranges.shift();
    }
  }

  private rangesOf(incarnation: string): Range[] {
    let ranges = this.incarnations.get(incarnation);
    if (ranges) return ranges;
    ranges = [];
    this.incarnations.set(incarnation, ranges);
    const [oldest = ""] = this.incarnations.keys();
    if (this.incarnations.size > MAX_INCARNATIONS) this.incarnations.delete(oldest);
    return ranges;
  }
}
