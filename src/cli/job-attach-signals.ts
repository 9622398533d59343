// The signals that a command takes over while it is attached to a job.

import { constants } from "node:os";
import type { ConsoleSignal } from "../contracts/console.ts";

const SIGNALS: readonly ConsoleSignal[] = ["SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2"];

/** As a shell reports the end by that signal. */
export function statusFor(signal: NodeJS.Signals): number {
  return 128 + constants.signals[signal];
}

export class HeldSignals {
  private held: ConsoleSignal | undefined;
  private handle: ((signal: ConsoleSignal) => void) | undefined;
  private isListening = false;

  /** Keeps one signal for the handler to come. A second ends the command. */
  hold(): void {
    if (this.isListening) return;
    this.isListening = true;
    for (const signal of SIGNALS) process.on(signal, this.receive);
  }

  handleWith(handle: (signal: ConsoleSignal) => void): void {
    this.hold();
    this.handle = handle;
    if (this.held !== undefined) handle(this.held);
  }

  release(): void {
    for (const signal of SIGNALS) process.off(signal, this.receive);
  }

  private readonly receive = (signal: ConsoleSignal): void => {
    if (this.handle) this.handle(signal);
    else if (this.held === undefined) this.held = signal;
    else process.exit(statusFor(signal));
  };
}
