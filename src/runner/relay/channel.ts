// One channel of a multiplexer. Its reader grants credit, so a slow one holds up its own writer and nobody else.

import { Duplex } from "node:stream";
import type { Clock, Timer } from "../../base/clock.ts";
import { DroverError } from "../../base/errors.ts";
import { FRAME, MAX_DATA_BYTES } from "./frames.ts";

/** What may be on its way, unread, in each direction. */
export const WINDOW_BYTES = 2 << 20;
const BUFFER_BYTES = 64 << 10;
/** For a reader to take what had arrived before a break. */
const LAST_READ_MS = 1000;

/** What a channel needs of its multiplexer. */
export interface Carrier {
  send(type: number, payload?: Buffer): void;
  /** Whether data should wait. If so, the channel's `resumeSending` is called once it need not. */
  isBusy(): boolean;
  forget(): void;
}

export class Channel extends Duplex {
  private credit = WINDOW_BYTES;
  /** Bytes received for which no credit has been given back. */
  private owed = 0;
  private unsent: { rest: Buffer; readonly done: () => void } | undefined;
  private hasSentEnd = false;
  private hasReceivedEnd = false;
  private isBroken = false;
  private lastRead: Timer | undefined;

  constructor(
    private readonly carrier: Carrier,
    private readonly clock: Clock,
  ) {
    super({ highWaterMark: BUFFER_BYTES });
    this.on("error", () => {});
  }

  /** Throws if the other side breaks the rules. */
  receive(type: number, payload: Buffer): void {
    if (type === FRAME.credit) {
      this.credit += payload.readUInt32BE(0);
      this.resumeSending();
    } else if (this.hasReceivedEnd) {
      throw new DroverError("a channel goes on after its end");
    } else if (type === FRAME.end) {
      this.hasReceivedEnd = true;
      this.push(null);
    } else if (type === FRAME.data) {
      this.owed += payload.length;
      if (this.owed > WINDOW_BYTES) throw new DroverError("a channel is sent more than it has allowed");
      // A few bytes that wait must not keep the whole buffer in which they came.
      const pins = this.readableLength > 0 && payload.length * 2 < payload.buffer.byteLength;
      if (this.push(pins ? Buffer.from(payload) : payload)) this.grant();
    }
  }

  resumeSending(): void {
    while (this.unsent) {
      const { rest, done } = this.unsent;
      if (rest.length === 0 || this.isBroken) {
        this.unsent = undefined;
        done();
        return;
      }
      if (this.credit === 0 || this.carrier.isBusy()) return;
      const piece = rest.subarray(0, Math.min(this.credit, MAX_DATA_BYTES));
      this.credit -= piece.length;
      this.unsent.rest = rest.subarray(piece.length);
      this.carrier.send(FRAME.data, piece);
    }
  }

  /** The other side is gone. What it had ended can be read at leisure. */
  break(): void {
    this.isBroken = true;
    if (this.hasReceivedEnd && !this.readableEnded) this.once("end", () => this.destroy());
    else if (this.readableLength === 0) this.destroy();
    else this.lastRead = this.clock.after(LAST_READ_MS, () => this.destroy());
    this.resumeSending();
  }

  override read(size?: number): Buffer | string | null {
    const chunk = super.read(size);
    if (this.lastRead && this.readableLength === 0) process.nextTick(() => this.destroy());
    return chunk;
  }

  override _read(): void {
    this.grant();
  }

  override _write(chunk: Buffer, _: BufferEncoding, done: () => void): void {
    this.unsent = { rest: chunk, done };
    this.resumeSending();
  }

  override _final(done: () => void): void {
    this.hasSentEnd = true;
    if (!this.isBroken) this.carrier.send(FRAME.end);
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.lastRead?.cancel();
    if (!this.isBroken && !(this.hasSentEnd && this.hasReceivedEnd)) this.carrier.send(FRAME.reset);
    this.isBroken = true;
    this.carrier.forget();
    this.resumeSending();
    done(error);
  }

  private grant(): void {
    if (this.owed < WINDOW_BYTES / 4 || this.isBroken) return;
    const payload = Buffer.allocUnsafe(4);
    payload.writeUInt32BE(this.owed);
    this.owed = 0;
    this.carrier.send(FRAME.credit, payload);
  }
}
