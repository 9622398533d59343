// A job's output, from a little before what has been read to the last byte. Both streams share one count of bytes.

import type { LogStream } from "../../contracts/attempt.ts";
import { CONSOLE_LIMITS, endOf, type Piece, pieceFrom } from "../../contracts/console-frames.ts";

/** A job that alternates between its streams makes a piece of each write, and pieces cost memory too. */
const MOST_PIECES = 100_000;

export class Spool {
  /** The offset of the first byte that nobody has read. */
  read = 0;
  end = 0;
  private pieces: Piece[] = [];
  /** The last piece ends where this is filled to, so it can grow. */
  private slab = Buffer.alloc(0);
  private filled = 0;

  get start(): number {
    return this.pieces[0]?.offset ?? this.end;
  }

  holds(unreadBytes: number): boolean {
    return this.end - this.read >= unreadBytes || this.pieces.length >= MOST_PIECES;
  }

  add(stream: LogStream, chunk: Buffer): void {
    for (let done = 0; done < chunk.length; ) {
      if (this.filled === this.slab.length) {
        this.slab = Buffer.allocUnsafeSlow(CONSOLE_LIMITS.chunkBytes);
        this.filled = 0;
      }
      const grows = this.filled > 0 && this.pieces.at(-1)?.stream === stream;
      const before = grows ? (this.pieces.pop()?.bytes.length ?? 0) : 0;
      const copied = chunk.copy(this.slab, this.filled, done);
      const bytes = this.slab.subarray(this.filled - before, this.filled + copied);
      this.pieces.push({ stream, offset: this.end - before, bytes });
      this.filled += copied;
      this.end += copied;
      done += copied;
    }
  }

  markRead(offset: number): void {
    this.read = Math.max(this.read, offset);
    const start = Math.max(this.start, this.read - CONSOLE_LIMITS.recallBytes);
    this.pieces.splice(0, this.indexOf(start));
    if (this.pieces[0]) this.pieces[0] = pieceFrom(this.pieces[0], start);
  }

  /** As much as one frame carries. Undefined at the end. */
  at(offset: number): Piece | undefined {
    const piece = this.pieces[this.indexOf(offset)];
    return piece && pieceFrom(piece, offset);
  }

  all(): readonly Piece[] {
    return this.pieces;
  }

  /** Of the first piece that ends after the offset. */
  private indexOf(offset: number): number {
    let [low, high] = [0, this.pieces.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      const piece = this.pieces[middle];
      if (piece && endOf(piece) <= offset) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
