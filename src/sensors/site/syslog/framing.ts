// Cuts syslog over TCP into messages. Each is preceded by its length, or ended by a line break (RFC 6587).

import { MAX_LINE } from "../../logs/line-splitter.ts";

// With the priority's bracket, so that a plain line that begins with a number is not taken for a length.
const LENGTH = /^([1-9]\d{0,8}) </;
const LONGEST_PREFIX = 11;
const LINE_FEED = 10;

export class Framing {
  private pending: Buffer = Buffer.alloc(0);
  /** The rest of a message that was too long: so many bytes, or up to the line's end. */
  private discard: number | "line" = 0;

  /** The messages that these bytes complete. Of a very long one only the start is kept. */
  push(bytes: Buffer): string[] {
    this.pending = Buffer.concat([this.pending, bytes]);
    const messages: string[] = [];
    for (let message = this.next(); message !== undefined; message = this.next()) messages.push(message);
    return messages;
  }

  /** The last message, if it had no end. */
  end(): string[] {
    return this.pending.length === 0 ? [] : [this.pending.toString()];
  }

  private next(): string | undefined {
    this.skipDiscarded();
    const digits = LENGTH.exec(this.pending.toString("latin1", 0, LONGEST_PREFIX))?.[1];
    if (digits !== undefined) {
      const start = digits.length + 1;
      const kept = Math.min(Number(digits), MAX_LINE);
      return this.pending.length < start + kept ? undefined : this.cut(start, start + kept, Number(digits) - kept);
    }
    const end = this.pending.indexOf(LINE_FEED);
    if (end < 0 && this.pending.length < MAX_LINE) return undefined;
    return this.cut(0, end < 0 ? MAX_LINE : Math.min(end, MAX_LINE), "line");
  }

  private cut(start: number, end: number, discard: number | "line"): string {
    const message = this.pending.toString("utf8", start, end);
    this.pending = this.pending.subarray(end);
    this.discard = discard;
    return message;
  }

  private skipDiscarded(): void {
    const { pending, discard } = this;
    if (discard === "line") {
      const end = pending.indexOf(LINE_FEED);
      this.pending = pending.subarray(end < 0 ? pending.length : end + 1);
      if (end >= 0) this.discard = 0;
    } else {
      this.pending = pending.subarray(discard);
      this.discard = Math.max(discard - pending.length, 0);
    }
  }
}
