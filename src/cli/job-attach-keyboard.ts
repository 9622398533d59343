// Standard input, on its way to an attached job. From a terminal it is watched for the key that detaches.

import { isatty } from "node:tty";
import { isInForeground, setRaw } from "./terminal.ts";

export interface KeyboardEvents {
  /** More is read once the result has resolved. */
  onInput(bytes: Uint8Array): Promise<void>;
  onEnd(): void;
  onDetachKey(): void;
  onHangUp(): void;
}

const FOREGROUND_LOOK_MS = 250;

export function keyName(byte: number): string {
  return `Ctrl-${String.fromCharCode(byte | 0x40)}`;
}

export class Keyboard {
  readonly isTerminal = isatty(0);
  private isRaw = false;
  private state: "new" | "reading" | "stopped" = "new";
  private looking: NodeJS.Timeout | undefined;

  constructor(
    private readonly detachKey: number | false,
    private readonly events: KeyboardEvents,
  ) {}

  start(isRaw: boolean): void {
    if (this.state !== "new") return;
    this.state = "reading";
    this.isRaw = isRaw;
    // In raw mode Ctrl-D is a key like any other, so an end means that the terminal has gone.
    process.stdin.on("end", () => (isRaw ? this.events.onHangUp() : this.events.onEnd()));
    process.stdin.on("error", () => (this.isTerminal ? this.events.onHangUp() : this.events.onEnd()));
    process.stdin.on("data", this.receive);
    if (!this.isTerminal) return;
    process.on("SIGCONT", this.takeTerminal);
    this.takeTerminal();
  }

  stop(): void {
    const wasReading = this.state === "reading";
    this.state = "stopped";
    if (!wasReading) return;
    clearTimeout(this.looking);
    process.off("SIGCONT", this.takeTerminal);
    if (this.isRaw && isInForeground()) setRaw(false);
    process.stdin.destroy();
  }

  /** Also after a stop, during which a shell has had it. */
  private readonly takeTerminal = (): void => {
    clearTimeout(this.looking);
    if (!isInForeground()) {
      process.stdin.pause();
      // No signal tells a running command of `fg`.
      this.looking = setTimeout(this.takeTerminal, FOREGROUND_LOOK_MS);
      return;
    }
    if (this.isRaw) setRaw(true);
    process.stdin.resume();
  };

  private readonly receive = (bytes: Buffer): void => {
    if (this.isTerminal) {
      this.receiveKeys(bytes);
      return;
    }
    process.stdin.pause();
    void this.events.onInput(bytes).then(() => process.stdin.resume());
  };

  /** A terminal is never paused, so that the key works even if the job reads nothing. */
  private receiveKeys(bytes: Buffer): void {
    const key = this.detachKey === false ? -1 : bytes.indexOf(this.detachKey);
    void this.events.onInput(key < 0 ? bytes : bytes.subarray(0, key));
    if (key >= 0) this.events.onDetachKey();
  }
}
