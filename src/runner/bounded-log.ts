// A log that can be read while it grows, and that a talkative job cannot make large: it keeps the start and the end.
// It is only appended to, so a reader's offset stays valid.

import { closeSync, fdatasync, openSync, writeFileSync } from "node:fs";
import { messageOf } from "../base/errors.ts";
import { formatSize } from "../base/units.ts";

export const LOG_LIMITS = { headBytes: 16 << 20, tailBytes: 1 << 20 };

// Other NFS clients see only what has been flushed.
const FLUSH_MS = 1000;

export class BoundedLog {
  /** Why some of it could not be written. The job goes on without its log. */
  fault: string | undefined;
  private readonly file: number;
  private seen = 0;
  /** A ring of the latest bytes beyond the head. */
  private tail: Buffer | undefined;
  private flushTimer: NodeJS.Timeout | undefined;

  constructor(
    path: string,
    private readonly limits = LOG_LIMITS,
  ) {
    this.file = openSync(path, "a", 0o600);
  }

  get omittedBytes(): number {
    return Math.max(0, this.seen - this.limits.headBytes - this.limits.tailBytes);
  }

  write(chunk: Buffer): void {
    const { headBytes, tailBytes } = this.limits;
    const head = chunk.subarray(0, Math.max(0, headBytes - this.seen));
    this.append(head);
    this.seen += head.length;
    let rest = chunk.subarray(head.length);
    while (rest.length > 0) {
      if (!this.tail) this.note(`the log is full; its last ${formatSize(tailBytes)} follow when the job ends`);
      this.tail ??= Buffer.alloc(tailBytes);
      const copied = rest.copy(this.tail, (this.seen - headBytes) % tailBytes);
      this.seen += copied;
      rest = rest.subarray(copied);
    }
  }

  close(): void {
    if (this.tail) {
      const next = (this.seen - this.limits.headBytes) % this.tail.length;
      if (this.omittedBytes > 0) this.note(`${formatSize(this.omittedBytes)} left out`);
      if (this.seen - this.limits.headBytes >= this.tail.length) this.append(this.tail.subarray(next));
      this.append(this.tail.subarray(0, next));
    }
    clearTimeout(this.flushTimer);
    this.trying(() => closeSync(this.file));
  }

  private note(text: string): void {
    this.append(Buffer.from(`\n[drover: ${text}]\n`));
  }

  private append(bytes: Buffer): void {
    if (bytes.length === 0) return;
    this.trying(() => writeFileSync(this.file, bytes));
    this.flushTimer ??= setTimeout(() => {
      fdatasync(this.file, () => {
        this.flushTimer = undefined;
      });
    }, FLUSH_MS).unref();
  }

  private trying(write: () => void): void {
    try {
      write();
    } catch (error) {
      this.fault ??= messageOf(error);
    }
  }
}
