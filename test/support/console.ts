// A console that keeps what it is shown.

import { expect } from "vitest";
import { AttachedConsole, type ConsoleOptions } from "../../src/client/console.ts";
import type { ConsoleStatus } from "../../src/contracts/console.ts";
import { eventually } from "./wait.ts";

export class Watcher {
  readonly console: AttachedConsole;
  readonly notices: string[] = [];
  readonly links: (string | null)[] = [];
  status: ConsoleStatus | undefined;
  private readonly chunks = { stdout: [] as Uint8Array[], stderr: [] as Uint8Array[] };

  /** Its own `onOutput` can make it slow. */
  constructor(options: Pick<ConsoleOptions, "dial"> & Partial<ConsoleOptions>) {
    this.console = new AttachedConsole({
      ...options,
      onOutput: (bytes, stream) => {
        this.chunks[stream].push(bytes);
        return options.onOutput?.(bytes, stream);
      },
      onNotice: (text) => this.notices.push(text),
      onLink: (cause) => this.links.push(cause),
      onStatus: (status) => {
        this.status = status;
      },
    });
  }

  bytes(stream: "stdout" | "stderr" = "stdout"): Buffer {
    return Buffer.concat(this.chunks[stream]);
  }

  text(stream: "stdout" | "stderr" = "stdout"): string {
    return this.bytes(stream).toString();
  }

  type(text: string): void {
    void this.console.write(Buffer.from(text));
  }

  sees(pattern: RegExp): Promise<RegExpExecArray> {
    return eventually(() => {
      expect(this.text(), this.text("stderr")).toMatch(pattern);
      return pattern.exec(this.text()) as RegExpExecArray;
    }, 25_000);
  }

  isLinked(): Promise<void> {
    return eventually(() => expect(this.links.at(-1)).toBe(null), 25_000);
  }
}

/** The same bytes for the same seed, in no period that a lost or repeated chunk could hide in. */
export function noise(bytes: number, seed = 1): Buffer {
  const words = new Uint32Array(Math.ceil(bytes / 4));
  for (let at = 0, state = seed; at < words.length; at++) {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    words[at] = state;
  }
  return Buffer.from(words.buffer, 0, bytes);
}
