// Many channels over one pair of streams, which it gives up when they fall silent. One side opens; the other accepts.

import type { Duplex, Readable, Writable } from "node:stream";
import type { Clock, Timer } from "../../base/clock.ts";
import { DroverError, messageOf } from "../../base/errors.ts";
import { formatDuration } from "../../base/units.ts";
import { Channel } from "./channel.ts";
import { FRAME, FrameReader, frameHeader, MAX_TEXT_BYTES } from "./frames.ts";

export const BEAT_MS = 2000;
/** Counted, not timed: a process that was itself stopped has not heard silence. */
export const SILENT_BEATS = 3;
export const MAX_CHANNELS = 10_000;
/** Beyond it channels take turns, so that one's flood delays another's keystroke by no more than this. */
const BUSY_BYTES = 256 << 10;
const COPIED_BYTES = 16 << 10;

export interface Wire {
  readonly input: Readable;
  readonly output: Writable;
}

/** The other side asks for a channel. */
export interface ChannelRequest {
  readonly name: string;
  /** It no longer does. Answers then have no effect. */
  readonly signal: AbortSignal;
  wait(reason: string): void;
  accept(): Duplex;
  refuse(reason: string): void;
}

export class ChannelRefused extends DroverError {}
export class WireLost extends DroverError {}

interface Opening {
  readonly onWait: ((reason: string) => void) | undefined;
  settle(outcome: Channel | Error): void;
}

export class Multiplexer {
  /** Gives the reason. */
  readonly closed: Promise<string>;
  private readonly channels = new Map<number, Channel>();
  private readonly openings = new Map<number, Opening>();
  private readonly requests = new Map<number, AbortController>();
  private readonly waitingToSend = new Set<Channel>();
  private announceClose: (reason: string) => void = () => {};
  private whyClosed: string | undefined;
  private lastId = 0;
  private silentBeats = 0;
  private timer: Timer | undefined;

  constructor(
    private readonly wire: Wire,
    private readonly clock: Clock,
    private readonly onRequest?: (request: ChannelRequest) => void,
  ) {
    this.closed = new Promise((resolve) => {
      this.announceClose = resolve;
    });
    const reader = new FrameReader((type, id, payload) => this.dispatch(type, id, payload));
    wire.input.on("data", (chunk: Buffer) => {
      this.silentBeats = 0;
      try {
        reader.take(chunk);
      } catch (error) {
        this.close(messageOf(error));
      }
    });
    for (const stream of new Set([wire.input, wire.output])) stream.on("error", (error) => this.close(error.message));
    for (const event of ["end", "close"]) wire.input.once(event, () => this.close("it was closed"));
    wire.output.on("drain", () => this.takeTurns());
    if (wire.input.destroyed) this.close("it was closed");
    else this.beat();
  }

  get isOpen(): boolean {
    return this.whyClosed === undefined;
  }

  /** Rejects with ChannelRefused, WireLost, or the signal's reason. */
  open(name: string, signal: AbortSignal, onWait?: (reason: string) => void): Promise<Duplex> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      if (this.whyClosed !== undefined) throw new WireLost(this.whyClosed);
      const id = ++this.lastId;
      const withdraw = (): void => {
        this.send(FRAME.reset, id);
        settle(signal.reason);
      };
      const settle = (outcome: Channel | Error): void => {
        this.openings.delete(id);
        signal.removeEventListener("abort", withdraw);
        if (outcome instanceof Channel) resolve(outcome);
        else reject(outcome);
      };
      signal.addEventListener("abort", withdraw);
      this.openings.set(id, { onWait, settle });
      this.send(FRAME.open, id, textPayload(name));
    });
  }

  /** Sends what the channels have been given, and then hangs up. The caller sets the deadline. */
  async finish(): Promise<void> {
    await Promise.all([...this.channels.values()].map(flushed));
    if (this.isOpen) this.wire.output.end();
    await this.closed;
  }

  close(reason = "it was closed"): void {
    if (this.whyClosed !== undefined) return;
    this.whyClosed = reason;
    this.timer?.cancel();
    this.wire.input.destroy();
    this.wire.output.destroy();
    for (const id of [...this.channels.keys(), ...this.requests.keys()]) this.drop(id);
    for (const opening of [...this.openings.values()]) opening.settle(new WireLost(reason));
    this.announceClose(reason);
  }

  private dispatch(type: number, id: number, payload: Buffer): void {
    if (!this.isOpen) return;
    switch (type) {
      case FRAME.beat:
        break;
      case FRAME.open:
        this.hearRequest(id, payload.toString());
        break;
      case FRAME.wait:
        this.openings.get(id)?.onWait?.(payload.toString());
        break;
      case FRAME.accept:
        this.openings.get(id)?.settle(this.makeChannel(id));
        break;
      case FRAME.reset:
        this.openings.get(id)?.settle(new ChannelRefused(payload.toString()));
        this.drop(id);
        break;
      default:
        // One that this side has dropped may still be sent to.
        this.channels.get(id)?.receive(type, payload);
    }
  }

  private hearRequest(id: number, name: string): void {
    if (!this.onRequest || id <= this.lastId) throw new DroverError("it asks for a channel out of turn");
    this.lastId = id;
    if (this.channels.size + this.requests.size >= MAX_CHANNELS) {
      this.send(FRAME.reset, id, textPayload(`the limit of ${MAX_CHANNELS} channels is reached`));
      return;
    }
    const withdrawn = new AbortController();
    this.requests.set(id, withdrawn);
    this.onRequest({
      name,
      signal: withdrawn.signal,
      wait: (reason) => {
        if (this.requests.has(id)) this.send(FRAME.wait, id, textPayload(reason));
      },
      refuse: (reason) => {
        if (this.requests.delete(id)) this.send(FRAME.reset, id, textPayload(reason));
      },
      accept: () => {
        const channel = this.makeChannel(id);
        if (this.requests.delete(id)) this.send(FRAME.accept, id);
        else this.drop(id);
        return channel;
      },
    });
  }

  private makeChannel(id: number): Channel {
    const carrier = {
      send: (type: number, payload?: Buffer) => this.send(type, id, payload),
      isBusy: () => {
        const { writableNeedDrain, writableLength } = this.wire.output;
        const isBusy = writableNeedDrain && writableLength >= BUSY_BYTES;
        if (isBusy) this.waitingToSend.add(channel);
        return isBusy;
      },
      forget: () => {
        this.channels.delete(id);
        this.waitingToSend.delete(channel);
      },
    };
    const channel: Channel = new Channel(carrier, this.clock);
    this.channels.set(id, channel);
    return channel;
  }

  private drop(id: number): void {
    const [channel, request] = [this.channels.get(id), this.requests.get(id)];
    this.channels.delete(id);
    this.requests.delete(id);
    channel?.break();
    request?.abort(new WireLost("the request was withdrawn"));
  }

  /** The one that fills the wire goes to the back of the line. */
  private takeTurns(): void {
    for (const channel of [...this.waitingToSend]) {
      if (this.wire.output.writableLength >= BUSY_BYTES) return;
      this.waitingToSend.delete(channel);
      channel.resumeSending();
    }
  }

  private send(type: number, id: number, payload?: Buffer): void {
    const { output } = this.wire;
    if (!this.isOpen || output.writableEnded) return;
    const header = frameHeader(type, id, payload?.length ?? 0);
    if (payload === undefined) output.write(header);
    else if (payload.length <= COPIED_BYTES) output.write(Buffer.concat([header, payload]));
    else {
      output.cork();
      output.write(header);
      output.write(payload);
      output.uncork();
    }
  }

  private beat(): void {
    if (this.silentBeats++ >= SILENT_BEATS) {
      this.close(`it has been silent for ${formatDuration(SILENT_BEATS * BEAT_MS)}`);
      return;
    }
    this.timer = this.clock.after(BEAT_MS, () => this.beat());
    this.send(FRAME.beat, 0);
  }
}

function textPayload(text: string): Buffer {
  return Buffer.from(text).subarray(0, MAX_TEXT_BYTES);
}

/** Resolves once all that was written to it has been sent, or it has broken. */
export function flushed(channel: Duplex): Promise<void> {
  return new Promise((resolve) => {
    if (channel.destroyed || channel.writableFinished) return resolve();
    channel.once("close", resolve);
    if (channel.writableEnded) channel.once("finish", resolve);
    else channel.write(Buffer.alloc(0), () => resolve());
  });
}
