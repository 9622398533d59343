// Calls in both directions over a pair of streams, between two processes that must notice each other's loss.

import type { Readable, Writable } from "node:stream";
import type { Clock, Timer } from "../../base/clock.ts";
import { DroverError, messageOf } from "../../base/errors.ts";
import { formatDuration } from "../../base/units.ts";
import { onLines } from "../lines.ts";
import {
  type Answer,
  CALLS,
  type CallName,
  type Calls,
  type LinkMessage,
  linkMessage,
  type Outcome,
  type Question,
} from "./calls.ts";
import { Fault } from "./fault.ts";

const MAX_LINE_BYTES = 16 << 20;
/** In the time that silence may last. They are counted, so a process that was itself suspended blames nobody. */
const BEATS = 10;

export interface LinkOptions {
  readonly input: Readable;
  readonly output: Writable;
  readonly serves: Partial<Calls>;
  readonly clock: Clock;
  readonly silenceMs: number;
  /** Until the first message. Default: as for any silence. */
  readonly startMs?: number;
  /** Whether a silent peer is only suspended. */
  readonly isSuspended?: (withinMs: number) => Promise<boolean>;
  /** Called once, unless this side has said goodbye. */
  readonly onEnd: (end: LinkEnd) => void;
}

export type LinkEnd =
  | { readonly kind: "goodbye"; readonly outcome: Outcome | undefined }
  /** `how` continues a sentence about the peer. */
  | { readonly kind: "lost"; readonly how: string };

interface Waiting {
  readonly resolve: (answer: unknown) => void;
  readonly reject: (error: Error) => void;
}

export class Link {
  private readonly waiting = new Map<number, Waiting>();
  private lastId = 0;
  private missed: number;
  private timer: Timer | undefined;
  private isOver = false;

  constructor(private readonly options: LinkOptions) {
    const { input, output, silenceMs, startMs = silenceMs } = options;
    this.missed = BEATS - Math.ceil((BEATS * startMs) / silenceMs);
    onLines(input, MAX_LINE_BYTES, (line) => this.read(line));
    for (const event of ["end", "close"]) input.on(event, () => this.end({ kind: "lost", how: "has gone" }));
    for (const stream of [input, output]) stream.on("error", () => {});
    this.beat();
  }

  /** Rejects if the link ends first, after `onEnd` has been called. */
  async call<Name extends CallName>(name: Name, question: Question<Name>): Promise<Answer<Name>> {
    if (this.isOver) throw new DroverError("the connection has ended");
    const id = ++this.lastId;
    const answer = await new Promise((resolve, reject) => {
      this.waiting.set(id, { resolve, reject });
      this.send({ kind: "call", id, name, question });
    });
    return CALLS[name].answer.parse(answer);
  }

  goodbye(outcome?: Outcome): void {
    this.send({ kind: "goodbye", outcome });
    this.close();
  }

  private read(line: string): void {
    // A login's files and a task's prolog print what they like.
    if (this.isOver || !line.startsWith('{"kind":')) return;
    this.missed = 0;
    let message: LinkMessage;
    try {
      message = linkMessage.parse(JSON.parse(line));
    } catch {
      this.end({ kind: "lost", how: "says what this version of Drover does not understand" });
      return;
    }
    if (message.kind === "goodbye") this.end({ kind: "goodbye", outcome: message.outcome });
    else if (message.kind === "call") void this.answer(message.id, message.name, message.question);
    else if (message.kind !== "beat") this.settle(message);
  }

  private settle(message: Extract<LinkMessage, { kind: "answer" | "refusal" }>): void {
    const waiting = this.waiting.get(message.id);
    this.waiting.delete(message.id);
    if (message.kind === "answer") waiting?.resolve(message.answer);
    else waiting?.reject(message.fault ? Fault.from(message.fault) : new DroverError(message.message));
  }

  private async answer<Name extends CallName>(id: number, name: Name, question: unknown): Promise<void> {
    try {
      const serve: Calls[Name] | undefined = this.options.serves[name];
      if (serve === undefined) throw new DroverError(`${name} is not served here`);
      this.send({ kind: "answer", id, answer: await serve(CALLS[name].question.parse(question)) });
    } catch (error) {
      const fault = error instanceof Fault ? error.told : undefined;
      this.send({ kind: "refusal", id, message: messageOf(error), fault });
    }
  }

  private beat(): void {
    const { clock, silenceMs, isSuspended } = this.options;
    this.send({ kind: "beat" });
    this.timer = clock.after(silenceMs / BEATS, () => {
      this.missed++;
      if (this.missed > BEATS) return this.end({ kind: "lost", how: `is silent for ${formatDuration(silenceMs)}` });
      if (this.missed === BEATS / 2) {
        void isSuspended?.(Math.ceil(silenceMs / 2)).then((is) => {
          if (is) this.missed = 0;
        });
      }
      this.beat();
    });
  }

  private send(message: LinkMessage): void {
    if (!this.isOver && this.options.output.writable) this.options.output.write(`${JSON.stringify(message)}\n`);
  }

  private end(end: LinkEnd): void {
    if (this.isOver) return;
    this.close();
    this.options.onEnd(end);
  }

  private close(): void {
    if (this.isOver) return;
    this.isOver = true;
    this.timer?.cancel();
    this.options.output.end();
    for (const { reject } of this.waiting.values()) reject(new DroverError("the connection has ended"));
    this.waiting.clear();
  }
}
