// The runner's end of the console's protocol: one client at a time, over any number of channels.

import type { Duplex } from "node:stream";
import type { Clock, Timer } from "../../base/clock.ts";
import { formatSize } from "../../base/units.ts";
import type { LogStream } from "../../contracts/attempt.ts";
import {
  type ClientMessage,
  type ConsoleSignal,
  clientMessage,
  type Hello,
  type RunnerMessage,
  type TerminalSize,
} from "../../contracts/console.ts";
import {
  CONSOLE_LIMITS,
  decodeMessage,
  decodePiece,
  encodeMessage,
  endOf,
  headOf,
  isMessage,
  type Piece,
} from "../../contracts/console-frames.ts";
import { FrameSplitter, framed, writeFrame } from "./frame-stream.ts";
import { InputQueue, type Sender } from "./input-queue.ts";
import { Spool } from "./spool.ts";

export interface ServiceOptions {
  readonly clock: Clock;
  /** Unread output at which the job is held while a client is attached. */
  readonly windowBytes: number;
  /** The job's output is to be left in its pipes, or read again. */
  onHold(isHeld: boolean): void;
  onPresence(isAttached: boolean): void;
  onInput(bytes: Uint8Array): void;
  onResize(size: TerminalSize): void;
  onSignal(signal: ConsoleSignal): void;
}

/** Output that comes in chunks as large as this is a flood, and waits a moment to share a frame with the rest. */
const FLOOD_BYTES = 1024;
const GATHER_BYTES = 64 << 10;
const GATHER_MS = 1;
const ACKNOWLEDGE_MS = 5;

export class ConsoleService {
  readonly input = new InputQueue((sender) => this.noteTaken(sender));
  private readonly spool = new Spool();
  private readonly notices: string[] = [];
  private client: (Sender & { readonly id: string }) | undefined;
  /** The one on which that client has said hello last. */
  private channel: Duplex | undefined;
  private readonly channels = new Set<Duplex>();
  private sent = 0;
  private acknowledged = 0;
  private isHeld = false;
  private gathering: Timer | undefined;
  private acknowledging: Timer | undefined;
  private onProgress = (): void => {};

  constructor(private readonly options: ServiceOptions) {}

  accept(channel: Duplex): void {
    this.channels.add(channel.once("close", () => this.channels.delete(channel)));
    const splitter = new FrameSplitter();
    channel.on("data", (chunk: Buffer) => {
      try {
        for (const frame of splitter.push(chunk)) this.receive(channel, frame);
      } catch {
        // A client that keeps to the protocol resumes on another.
        channel.destroy();
      }
    });
    channel.on("drain", () => this.send());
    channel.on("end", () => this.lose(channel.end()));
    channel.on("close", () => this.lose(channel));
  }

  /** Always takes it. Whether more may follow is told by `onHold`. */
  write(stream: LogStream, chunk: Buffer): void {
    this.spool.add(stream, chunk);
    if (chunk.length < FLOOD_BYTES || this.spool.end - this.sent >= GATHER_BYTES) this.send();
    else this.gathering ??= this.options.clock.after(GATHER_MS, () => this.send());
    this.reviewHold();
  }

  hasUnread(bytes: number): boolean {
    return this.spool.holds(bytes);
  }

  /** For the client that is attached, or else the next. */
  notice(text: string): void {
    if (this.channel) this.say({ kind: "notice", text });
    else this.notices.push(text);
  }

  /** Resolves once all output has been read, or its reader has gone, or after that time. */
  async awaitReader(ms: number): Promise<void> {
    let timer: Timer | undefined;
    await new Promise<void>((resolve) => {
      timer = this.options.clock.after(ms, resolve);
      this.onProgress = () => {
        if (this.channel ? this.spool.read === this.spool.end : this.client) resolve();
      };
      this.onProgress();
    });
    timer?.cancel();
  }

  /** What a client would be sent that attached now, and what it could recall. */
  *remainder(): Generator<Buffer> {
    const messages: RunnerMessage[] = [
      { kind: "welcome", output: this.spool.read },
      ...this.notices.map((text) => ({ kind: "notice" as const, text })),
    ];
    for (const message of messages) yield framed(encodeMessage(message));
    for (const piece of this.spool.all()) yield framed(headOf(piece), piece.bytes);
  }

  /** A client that has not been sent everything gets the rest, and the end, from the broker. */
  finish(exitCode: number | null): void {
    this.send();
    this.acknowledging?.cancel();
    if (this.sent === this.spool.end) this.say({ kind: "finished", exitCode });
    for (const channel of this.channels) channel.end();
    this.channel = undefined;
  }

  private receive(channel: Duplex, frame: Buffer): void {
    const message = isMessage(frame) ? clientMessage.parse(decodeMessage(frame)) : undefined;
    if (message?.kind === "hello") this.greet(channel, message);
    if (channel !== this.channel || !this.client) return;
    if (message) this.hear(message, this.client);
    else this.takeInput(decodePiece(frame), this.client);
  }

  private takeInput(piece: Piece, client: Sender): void {
    this.input.add(client, piece);
    this.options.onInput(piece.bytes);
  }

  private hear(message: ClientMessage, client: Sender): void {
    if (message.kind === "end-of-input") this.input.end(client);
    else if (message.kind === "resize") this.options.onResize(message);
    else if (message.kind === "signal") this.options.onSignal(message.signal);
    else if (message.kind === "read") {
      this.spool.markRead(Math.min(message.offset, this.sent));
      this.reviewHold();
      this.onProgress();
    }
  }

  private greet(channel: Duplex, hello: Hello): void {
    const isSame = hello.client === this.client?.id;
    // It comes back after an outage, during which another has taken its place.
    if (!isSame && hello.output !== null) {
      dismiss(channel);
      return;
    }
    const before = this.channel;
    this.channel = channel;
    if (before && before !== channel) {
      if (isSame) before.destroy();
      else dismiss(before);
    }
    if (!isSame) this.admit(hello);
    const wanted = hello.output ?? (hello.recall ? 0 : this.spool.read);
    this.sent = Math.min(Math.max(wanted, this.spool.start), this.spool.end);
    this.say({ kind: "welcome", output: this.sent });
    this.acknowledge();
    for (const text of this.notices.splice(0)) this.notice(text);
    this.send();
    this.options.onPresence(true);
    this.reviewHold();
    this.onProgress();
  }

  private admit({ client, input }: Hello): void {
    this.client = { id: client, received: input, taken: input, hasEnded: false };
    const dropped = this.input.makeRoom();
    if (dropped > 0) this.notices.push(`${formatSize(dropped)} of earlier consoles' unread input is dropped`);
  }

  private lose(channel: Duplex): void {
    if (channel !== this.channel) return;
    this.channel = undefined;
    this.options.onPresence(false);
    this.reviewHold();
    this.onProgress();
  }

  private send(): void {
    this.gathering?.cancel();
    this.gathering = undefined;
    const { channel } = this;
    while (channel?.writable && !channel.writableNeedDrain) {
      const piece = this.spool.at(this.sent);
      if (!piece) return;
      this.sent = endOf(piece);
      writeFrame(channel, headOf(piece), piece.bytes);
    }
  }

  private reviewHold(): void {
    const isHeld = this.spool.holds(this.channel ? this.options.windowBytes : CONSOLE_LIMITS.spoolBytes);
    if (isHeld === this.isHeld) return;
    this.isHeld = isHeld;
    this.options.onHold(isHeld);
  }

  /** For a key it waits a moment, so that the echo goes first. */
  private noteTaken(sender: Sender): void {
    if (sender !== this.client) return;
    if (sender.taken - this.acknowledged >= GATHER_BYTES) this.acknowledge();
    else this.acknowledging ??= this.options.clock.after(ACKNOWLEDGE_MS, () => this.acknowledge());
  }

  private acknowledge(): void {
    this.acknowledging?.cancel();
    this.acknowledging = undefined;
    this.acknowledged = this.client?.taken ?? 0;
    this.say({ kind: "taken", offset: this.acknowledged });
  }

  private say(message: RunnerMessage): void {
    if (this.channel) writeFrame(this.channel, encodeMessage(message));
  }
}

function dismiss(channel: Duplex): void {
  writeFrame(channel, encodeMessage({ kind: "replaced" }));
  channel.end();
}
