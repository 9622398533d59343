// The broker's connection to one console's client: frames both ways with flow control, and a beat.

import { once } from "node:events";
import type { Duplex } from "node:stream";
import type { Clock, Timer } from "../../base/clock.ts";
import { type BrokerMessage, clientMessage, type Hello } from "../../contracts/console.ts";
import { CONSOLE_LIMITS, decodeMessage, encodeMessage, isMessage } from "../../contracts/console-frames.ts";
import { writeFrame } from "../../runner/console/frame-stream.ts";

const MISSED_BEATS = 15;
/** For a client to take the last frames. */
const GOODBYE_MS = 30_000;

export class ClientLine {
  private readonly gone = new AbortController();
  /** Aborted once the client has gone, or the line is closed. */
  readonly signal = this.gone.signal;
  private links = 0;
  private onHello: ((hello: Hello) => void) | undefined;
  private runner: Duplex | undefined;
  private silentBeats = 0;
  private timer: Timer | undefined;

  /** `socket` reads and writes whole frames. */
  constructor(
    private readonly socket: Duplex,
    private readonly clock: Clock,
  ) {
    socket.on("data", (frame: unknown) => this.receive(frame));
    socket.on("error", () => {});
    socket.on("end", () => this.close());
    socket.on("close", () => {
      this.gone.abort();
      this.timer?.cancel();
    });
    this.beat();
  }

  tell(message: BrokerMessage): void {
    this.send(encodeMessage(message));
  }

  /** False if the next should wait for `drained`. */
  send(frame: Uint8Array): boolean {
    return this.signal.aborted || this.socket.write(frame);
  }

  async drained(): Promise<void> {
    if (this.socket.writableNeedDrain) await once(this.socket, "drain", { signal: this.signal }).catch(() => {});
  }

  /** The client's answer, and all that follows it, goes to `runner` until `unlink`. Without one, output is kept. */
  link(attempt: number, runner: Duplex | undefined, onHello: (hello: Hello) => void = () => {}): void {
    this.unlink();
    this.onHello = (hello) => {
      this.onHello = undefined;
      this.runner = runner;
      onHello(hello);
    };
    runner?.on("drain", () => this.socket.resume());
    this.tell({ kind: "link", link: ++this.links, attempt, kept: runner === undefined });
  }

  unlink(): void {
    this.onHello = undefined;
    this.runner = undefined;
    this.socket.resume();
  }

  close(): void {
    if (this.signal.aborted) return;
    this.gone.abort();
    this.unlink();
    this.timer?.cancel();
    this.timer = this.clock.after(GOODBYE_MS, () => this.socket.destroy());
    this.socket.end();
  }

  private receive(frame: unknown): void {
    this.silentBeats = 0;
    try {
      if (!(frame instanceof Uint8Array)) throw new TypeError();
      const message = isMessage(frame) ? clientMessage.parse(decodeMessage(frame)) : undefined;
      if (message?.kind === "beat") return;
      if (message?.kind === "hello" && message.link === this.links) this.onHello?.(message);
    } catch {
      this.tell({ kind: "refused", message: "this is not the console's protocol; docs/console.md describes it" });
      this.close();
      return;
    }
    if (!this.runner) return;
    writeFrame(this.runner, frame);
    if (this.runner.writableNeedDrain) this.socket.pause();
  }

  private beat(): void {
    this.timer = this.clock.after(CONSOLE_LIMITS.beatMs, () => {
      // Its answers are not read while the runner is not taking its input.
      if (!this.socket.isPaused() && ++this.silentBeats > MISSED_BEATS) {
        this.socket.destroy();
        return;
      }
      if (!this.socket.writableNeedDrain) this.tell({ kind: "beat" });
      this.beat();
    });
  }
}
