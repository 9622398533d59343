// Where an attached job's output goes, byte for byte, and Drover's own lines between it.

import { oneLine } from "../base/text.ts";
import type { LogStream } from "../contracts/attempt.ts";
import { TerminalModes } from "./terminal-modes.ts";

const NEWLINE = 0x0a;

export class Screen {
  /** The terminal does not turn LF into CRLF. */
  isRaw = false;
  private readonly streams: Readonly<Record<LogStream, NodeJS.WriteStream>>;
  private readonly modes = new TerminalModes();
  private readonly broken = new Set<NodeJS.WriteStream>();
  private isInLine = false;
  private latest: NodeJS.WriteStream | undefined;
  private latestWrite: Promise<void> = Promise.resolve();
  /** The last write to the other stream. Both may be one pipe, and then their order counts. */
  private turn: Promise<void> = Promise.resolve();

  /** `onBroken` is told when a stream takes no more; what follows for it is dropped. */
  constructor(keepsStdoutFree: boolean, onBroken: (error: Error, isTerminal: boolean) => void) {
    this.streams = { stdout: keepsStdoutFree ? process.stderr : process.stdout, stderr: process.stderr };
    for (const stream of [process.stdout, process.stderr]) {
      // The usual handler exits at once, which would leave the job running.
      stream.removeAllListeners("error").on("error", (error) => {
        if (this.broken.has(stream)) return;
        this.broken.add(stream);
        onBroken(error, stream.isTTY === true);
      });
    }
  }

  get isTerminal(): boolean {
    return this.streams.stdout.isTTY === true;
  }

  show(bytes: Uint8Array, name: LogStream): Promise<void> {
    const stream = this.streams[name];
    if (stream.isTTY) this.modes.see(bytes);
    if (stream.isTTY || stream === process.stderr) this.isInLine = bytes.at(-1) !== NEWLINE;
    return this.write(stream, bytes);
  }

  /** On a line of its own. */
  say(text: string): Promise<void> {
    const end = this.isRaw && process.stderr.isTTY ? "\r\n" : "\n";
    const line = `${this.isInLine ? end : ""}drover: ${oneLine(text, 2500)}${end}`;
    this.isInLine = false;
    return this.write(process.stderr, line);
  }

  /** Leaves an editor's screen, shows the cursor, and the like. Node writes to a terminal at once. */
  restore(): void {
    const terminal = [process.stdout, process.stderr].find((stream) => stream.isTTY && !this.broken.has(stream));
    const undoing = this.modes.undo();
    if (undoing !== "") terminal?.write(undoing);
  }

  private write(stream: NodeJS.WriteStream, content: Uint8Array | string): Promise<void> {
    if (stream !== this.latest) this.turn = this.latestWrite;
    this.latest = stream;
    this.latestWrite = this.turn.then(
      () => new Promise((resolve) => (this.broken.has(stream) ? resolve() : stream.write(content, () => resolve()))),
    );
    return this.latestWrite;
  }
}
