// Attaches to an interactive job, in Node or in a browser, and stays attached: whatever breaks on the way, no byte of
// input or output is lost or repeated. `dialBroker` in console-socket.ts is the Dial for Node, and `dialFromPage` in
// web/data/console-socket.ts the one for the dashboard.

import { InputError } from "../base/errors.ts";
import type { LogStream } from "../contracts/attempt.ts";
import type {
  BrokerMessage,
  ClientMessage,
  ConsoleEnd,
  ConsoleSignal,
  ConsoleStatus,
  TerminalSize,
} from "../contracts/console.ts";
import {
  BadFrame,
  CONSOLE_LIMITS,
  decodeMessage,
  decodePiece,
  encodeMessage,
  encodePiece,
  endOf,
  isMessage,
  type Piece,
  pieceFrom,
} from "../contracts/console-frames.ts";
import { ConsoleInput } from "./console-input.ts";

export interface ConsoleSocket {
  send(frame: Uint8Array): void;
  /** What has been sent is still delivered, if it can be soon. */
  close(): void;
}

export interface SocketEvents {
  onFrame(frame: Uint8Array): void;
  onClose(cause: string): void;
}

/**
 * Opens the WebSocket, with `query` after its path. A rejection ends the console. An outage is told by `onClose`, and
 * it is called again.
 */
export type Dial = (events: SocketEvents, query: string) => Promise<ConsoleSocket | undefined>;

export interface ConsoleOptions {
  readonly dial: Dial;
  readonly size?: TerminalSize;
  /** Also show the last 64 KiB that earlier consoles have read. */
  readonly recall?: boolean;
  /** In order, without waiting for the last call. The bytes count as read once the result has resolved. */
  onOutput(bytes: Uint8Array, stream: LogStream): void | Promise<void>;
  /** Comes before any output, and whenever it changes. */
  onStatus?(status: ConsoleStatus): void;
  /** The job is reached (`cause` is null), or no longer is. Told once for each change. */
  onLink?(cause: string | null): void;
  /** A line for the person, which is not the job's output. */
  onNotice?(text: string): void;
}

export type ConsoleOutcome =
  | ({ readonly kind: "end" } & ConsoleEnd)
  | { readonly kind: "detached" }
  /** Another console has attached. */
  | { readonly kind: "replaced" };

const SHORTEST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 2000;
const MISSED_BEATS = 4;
/** Less than this is acknowledged a moment later, which keeps it out of the way of the next key. */
const ACKNOWLEDGE_BYTES = 64 << 10;
const ACKNOWLEDGE_MS = 5;

type Timeout = ReturnType<typeof setTimeout>;

export class AttachedConsole {
  /** Resolves once all output has been read. Rejects for a refusal, and with what `onOutput` has thrown. */
  readonly outcome: Promise<ConsoleOutcome>;
  private settle: (result: ConsoleOutcome | Promise<ConsoleOutcome>) => void = () => {};
  private readonly client = crypto.getRandomValues(new Uint32Array(4)).join("-");
  private readonly input = new ConsoleInput();
  private size: TerminalSize | undefined;
  private socket: ConsoleSocket | undefined;
  /** Tells the present socket's events from those of one that was given up. */
  private dialled = 0;
  private failures = 0;
  private silentBeats = 0;
  private timer: Timeout | undefined;
  private status: ConsoleStatus | undefined;
  private attempt: number | undefined;
  private link: "none" | "live" | "kept" = "none";
  private toldCause: string | null | undefined;
  /** Offsets in the attempt's output. */
  private received: number | null = null;
  private read = 0;
  private acknowledged = 0;
  private acknowledging: Timeout | undefined;
  private reading: Promise<unknown> = Promise.resolve();
  private hasSentEnd = false;
  private waitingForRoom: (() => void)[] = [];
  private isOver = false;

  constructor(private readonly options: ConsoleOptions) {
    this.size = options.size;
    this.outcome = new Promise((resolve) => {
      this.settle = resolve;
    });
    void this.connect();
  }

  /** Resolves when there is room for more. It may be called before the job runs. */
  write(bytes: Uint8Array): Promise<void> {
    if (this.isOver || this.input.isEnded) return Promise.resolve();
    this.input.add(bytes);
    this.sendInput();
    return this.input.isFull ? new Promise((resolve) => this.waitingForRoom.push(resolve)) : Promise.resolve();
  }

  /** The job reads the end of its input. */
  endInput(): void {
    this.input.isEnded = true;
    this.sendInput();
  }

  resize(size: TerminalSize): void {
    this.size = size;
    if (this.link === "live" && size.rows > 0 && size.columns > 0) this.say({ kind: "resize", ...size });
  }

  /** It overtakes input. False, and nothing is sent, while the job is not reached. */
  signal(signal: ConsoleSignal): boolean {
    if (this.link === "live") this.say({ kind: "signal", signal });
    return this.link === "live";
  }

  /** The job goes on, and the next console gets what this one has not been given. */
  detach(): void {
    this.finish({ kind: "detached" });
  }

  private async connect(): Promise<void> {
    const dialled = ++this.dialled;
    const early: Uint8Array[] = [];
    const isPresent = (): boolean => dialled === this.dialled;
    const events: SocketEvents = {
      onFrame: (frame) => isPresent() && (this.socket ? this.receive(frame) : early.push(frame)),
      onClose: (cause) => isPresent() && this.lose(cause),
    };
    const attempt = this.attempt ?? this.status?.attempt;
    try {
      const socket = await this.options.dial(events, attempt ? `?attempt=${attempt}` : "");
      if (!isPresent() || !socket) return socket?.close();
      this.socket = socket;
      this.silentBeats = 0;
      this.watch();
      for (const frame of early) this.receive(frame);
    } catch (error) {
      this.fail(error);
    }
  }

  /** It counts beats, not time: after this process was stopped or blocked, they may be waiting to be read. */
  private watch(): void {
    this.timer = setTimeout(() => {
      if (++this.silentBeats > MISSED_BEATS) this.lose("the broker does not answer");
      else this.watch();
    }, CONSOLE_LIMITS.beatMs);
  }

  private lose(cause: string): void {
    this.hangUp();
    if (this.isOver) return;
    this.unlink(cause);
    const pause = Math.min(SHORTEST_PAUSE_MS * 2 ** this.failures++, LONGEST_PAUSE_MS);
    this.timer = setTimeout(() => void this.connect(), pause);
  }

  private hangUp(): void {
    this.dialled++;
    clearTimeout(this.timer);
    this.socket?.close();
    this.socket = undefined;
  }

  private unlink(cause: string): void {
    this.link = "none";
    if (this.toldCause !== cause) this.options.onLink?.(cause);
    this.toldCause = cause;
  }

  private receive(frame: Uint8Array): void {
    if (this.isOver) return;
    this.silentBeats = 0;
    try {
      if (isMessage(frame)) this.hear(decodeMessage(frame) as BrokerMessage);
      else this.show(decodePiece(frame));
    } catch (error) {
      this.fail(error);
    }
  }

  private hear(message: BrokerMessage): void {
    switch (message.kind) {
      case "beat":
        this.failures = 0;
        this.say({ kind: "beat" });
        break;
      case "status":
        if (JSON.stringify(message) !== JSON.stringify(this.status)) this.options.onStatus?.(message);
        this.status = message;
        break;
      case "link":
        this.greet(message);
        break;
      case "welcome":
        this.resume(message.output);
        break;
      case "unlinked":
        this.unlink(message.reason);
        break;
      case "taken":
        this.input.acknowledge(message.offset);
        this.sendInput();
        if (!this.input.isFull) this.makeRoom();
        break;
      case "notice":
        this.options.onNotice?.(message.text);
        break;
      case "refused":
        throw new InputError(message.message);
      case "end":
      case "replaced":
        this.finish(message);
    }
  }

  private greet({ link, attempt, kept }: Extract<BrokerMessage, { kind: "link" }>): void {
    if (this.attempt !== attempt) {
      if (this.attempt !== undefined) this.prepareInputForRetry(attempt);
      this.attempt = attempt;
      this.received = null;
    }
    this.link = kept ? "kept" : "none";
    const recall = this.options.recall ?? false;
    this.say({ kind: "hello", link, client: this.client, output: this.received, recall, input: this.input.offset });
  }

  /** What was typed answered the old attempt's questions, but a pipe's content is the job's data. */
  private prepareInputForRetry(attempt: number): void {
    if (this.status?.console.terminal || this.input.rewind()) return;
    this.options.onNotice?.(`attempt ${attempt} does not get the first ${this.input.offset} bytes of the input again`);
  }

  private resume(offset: number): void {
    if (this.received === null) {
      this.read = offset;
    } else if (offset > this.received) {
      this.options.onNotice?.(`${offset - this.received} bytes of output went to another console`);
    }
    this.received = Math.max(this.received ?? 0, offset);
    if (this.link === "kept") return;
    this.link = "live";
    this.failures = 0;
    if (this.toldCause !== null) this.options.onLink?.(null);
    this.toldCause = null;
    this.acknowledge();
    if (this.size) this.resize(this.size);
    this.input.sendAgain();
    this.hasSentEnd = false;
    this.sendInput();
  }

  private show(piece: Piece): void {
    if (this.received === null || piece.offset > this.received || piece.stream === "stdin") {
      throw new BadFrame("the job's output has come out of order");
    }
    const { bytes } = pieceFrom(piece, this.received);
    if (bytes.length === 0) return;
    this.received = endOf(piece);
    const { attempt } = this;
    const shown = Promise.resolve(this.options.onOutput(bytes, piece.stream));
    this.reading = Promise.all([this.reading, shown]).then(() => {
      if (attempt === this.attempt && this.received !== null) this.noteRead(endOf(piece));
    });
    this.reading.catch((error) => this.fail(error));
  }

  private noteRead(offset: number): void {
    this.read = offset;
    if (offset - this.acknowledged >= ACKNOWLEDGE_BYTES) this.acknowledge();
    else this.acknowledging ??= setTimeout(() => this.acknowledge(), ACKNOWLEDGE_MS);
  }

  private acknowledge(): void {
    clearTimeout(this.acknowledging);
    this.acknowledging = undefined;
    this.acknowledged = this.read;
    if (this.link === "live") this.say({ kind: "read", offset: this.read });
  }

  private sendInput(): void {
    if (this.link !== "live") return;
    for (let piece = this.input.next(); piece; piece = this.input.next()) this.socket?.send(encodePiece(piece));
    if (!this.input.isEnded || !this.input.isAllSent || this.hasSentEnd) return;
    this.hasSentEnd = true;
    this.say({ kind: "end-of-input" });
  }

  private makeRoom(): void {
    for (const resolve of this.waitingForRoom.splice(0)) resolve();
  }

  private say(message: ClientMessage): void {
    this.socket?.send(encodeMessage(message));
  }

  private finish(outcome: ConsoleOutcome): void {
    if (this.isOver) return;
    // What has been handed over is on its way to the reader, so the next console must not get it again.
    this.read = this.received ?? 0;
    this.close();
    this.settle(outcome.kind === "detached" ? outcome : this.reading.then(() => outcome));
  }

  private fail(error: unknown): void {
    if (this.isOver) return;
    this.close();
    this.settle(Promise.reject(error));
  }

  private close(): void {
    this.isOver = true;
    this.acknowledge();
    this.link = "none";
    this.hangUp();
    this.makeRoom();
  }
}
