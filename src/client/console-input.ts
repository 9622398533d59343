// A console's input, kept until the job has taken it.

import { CONSOLE_LIMITS, endOf, type Piece, pieceFrom } from "../contracts/console-frames.ts";

export class ConsoleInput {
  isEnded = false;
  private taken = 0;
  private written = 0;
  private sent = 0;
  /** From `taken` on. */
  private held: Piece[] = [];
  /** How many of those the present link has had. */
  private sentPieces = 0;
  /** All of it, while it is short enough to be given to another attempt. */
  private whole: Piece[] | undefined = [];

  get offset(): number {
    return this.taken;
  }

  get isFull(): boolean {
    return this.written - this.taken >= CONSOLE_LIMITS.inputBytes;
  }

  get isAllSent(): boolean {
    return this.sent === this.written;
  }

  add(bytes: Uint8Array): void {
    for (let start = 0; start < bytes.length; start += CONSOLE_LIMITS.chunkBytes) {
      // A copy, since the caller may use its buffer again.
      const copy = new Uint8Array(bytes.subarray(start, start + CONSOLE_LIMITS.chunkBytes));
      const piece = { stream: "stdin", offset: this.written, bytes: copy } as const;
      this.written = endOf(piece);
      this.held.push(piece);
      this.whole?.push(piece);
    }
    if (this.written > CONSOLE_LIMITS.inputBytes) this.whole = undefined;
  }

  /** The next piece for the link, if the runner has room for it. */
  next(): Piece | undefined {
    const piece = this.held[this.sentPieces];
    if (piece === undefined || endOf(piece) - this.taken > CONSOLE_LIMITS.inputBytes) return undefined;
    this.sentPieces++;
    this.sent = endOf(piece);
    return piece;
  }

  acknowledge(offset: number): void {
    this.taken = Math.min(Math.max(this.taken, offset), this.written);
    const left = this.held.filter((piece) => endOf(piece) > this.taken);
    this.sentPieces = Math.max(0, this.sentPieces - (this.held.length - left.length));
    this.sent = Math.max(this.sent, this.taken);
    this.held = left.map((piece) => pieceFrom(piece, this.taken));
  }

  /** For a new link. */
  sendAgain(): void {
    this.sent = this.taken;
    this.sentPieces = 0;
  }

  /** For a new attempt. False if the start is no longer there. */
  rewind(): boolean {
    if (this.whole === undefined) return this.taken === 0;
    this.held = [...this.whole];
    this.taken = 0;
    return true;
  }
}
