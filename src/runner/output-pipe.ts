// A pipe, or a terminal, from a job's programs to the runner.

import { closeSync, readSync } from "node:fs";
import { Socket } from "node:net";
import type { PipeEnds } from "./fifo.ts";

const CHUNK_BYTES = 64 << 10;
// No pipe holds more, so whatever comes beyond this was written later.
const MAX_HELD_BYTES = 1 << 20;

export class OutputPipe {
  constructor(
    private readonly ends: PipeEnds,
    private readonly take: (chunk: Buffer) => void,
    private readonly reader = new Socket({ fd: ends.readEnd, readable: true, writable: false }),
  ) {
    reader.on("data", take).on("error", () => {});
  }

  /** For a child's stdio. */
  get writeEnd(): number {
    return this.ends.writeEnd;
  }

  /** While it is held, it fills up and its writers wait. */
  hold(isHeld: boolean): void {
    if (isHeld) this.reader.pause();
    else this.reader.resume();
  }

  /** Hands on all that has been written so far, without waiting for a writer that lives on. */
  drain(): void {
    // What Node has read ahead while it was held comes first.
    while (this.reader.readableLength > 0) this.reader.read();
    for (let drained = 0; drained < MAX_HELD_BYTES && !this.reader.destroyed; ) {
      const chunk = this.readNow();
      if (chunk.length === 0) return;
      this.take(chunk);
      drained += chunk.length;
    }
  }

  close(): void {
    this.drain();
    closeSync(this.writeEnd);
    this.reader.destroy();
  }

  private readNow(): Buffer {
    const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
    try {
      return buffer.subarray(0, readSync(this.ends.readEnd, buffer));
    } catch {
      // EAGAIN: it is empty.
      return buffer.subarray(0, 0);
    }
  }
}
