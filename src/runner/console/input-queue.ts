// One client's input on its way to the job. Each byte is given once, however often it is sent.

import { BadFrame, CONSOLE_LIMITS, endOf, type Piece, pieceFrom } from "../../contracts/console-frames.ts";

/** Where a console's input goes. */
export interface InputSink {
  /** Resolves once the job's side has taken it, or never will. */
  write(bytes: Uint8Array): Promise<void>;
  end(): Promise<void>;
}

/** Of all clients together: one that is replaced may leave input which the job has yet to read. */
const MOST_WAITING_BYTES = 4 * CONSOLE_LIMITS.inputBytes;

export interface Sender {
  received: number;
  taken: number;
  hasEnded: boolean;
}

interface Entry {
  readonly sender: Sender;
  /** null: the end. */
  readonly piece: Piece | null;
}

export class InputQueue {
  private entries: Entry[] = [];
  private waitingBytes = 0;
  private sink: InputSink | undefined;
  private isPumping = false;

  constructor(private readonly onTaken: (sender: Sender) => void) {}

  /** Nothing is taken before this, so an attempt that fails to start leaves all input for the next. */
  feed(sink: InputSink): void {
    this.sink = sink;
    void this.pump();
  }

  add(sender: Sender, sent: Piece): void {
    if (sent.stream !== "stdin" || sent.offset > sender.received) throw new BadFrame("input has come out of order");
    if (endOf(sent) - sender.taken > CONSOLE_LIMITS.inputBytes) throw new BadFrame("more input has come than fits");
    const piece = pieceFrom(sent, sender.received);
    if (piece.bytes.length === 0) return;
    sender.received = endOf(piece);
    this.waitingBytes += piece.bytes.length;
    this.entries.push({ sender, piece });
    void this.pump();
  }

  end(sender: Sender): void {
    if (sender.hasEnded) return;
    sender.hasEnded = true;
    this.entries.push({ sender, piece: null });
    void this.pump();
  }

  /** Before another client sends. Gives the number of bytes that were thrown away for it. */
  makeRoom(): number {
    const dropped = this.waitingBytes > MOST_WAITING_BYTES ? this.waitingBytes : 0;
    if (dropped > 0) this.entries = [];
    this.waitingBytes -= dropped;
    return dropped;
  }

  private async pump(): Promise<void> {
    if (this.isPumping || !this.sink) return;
    this.isPumping = true;
    for (let entry = this.entries.shift(); entry; entry = this.entries.shift()) {
      const { sender, piece } = entry;
      this.waitingBytes -= piece?.bytes.length ?? 0;
      await (piece ? this.sink.write(piece.bytes) : this.sink.end());
      if (!piece) continue;
      sender.taken = endOf(piece);
      this.onTaken(sender);
    }
    this.isPumping = false;
  }
}
