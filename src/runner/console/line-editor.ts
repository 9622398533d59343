// What a terminal's driver does, for a job that has pipes: echo, erasing, Ctrl-C and Ctrl-D, and a line at a time.

import type { ConsoleSignal } from "../../contracts/console.ts";
import type { InputSink } from "./input-queue.ts";

export const CTRL_C = 0x03;
export const CTRL_D = 0x04;
const [BACKSPACE, TAB, LF, CR, CTRL_U, CTRL_W, CTRL_BACKSLASH, SPACE, DELETE] = [8, 9, 10, 13, 21, 23, 28, 32, 127];
/** A longer line is passed on in parts. */
const LONGEST_LINE = 4096;

export class LineEditor implements InputSink {
  private line: number[] = [];
  private echo: number[] = [];
  private last = 0;

  constructor(
    private readonly job: InputSink,
    private readonly onEcho: (bytes: Buffer) => void,
    private readonly onSignal: (signal: ConsoleSignal) => void,
  ) {}

  async write(bytes: Uint8Array): Promise<void> {
    for (const byte of bytes) {
      const handover = this.press(byte);
      this.last = byte;
      if (handover) await handover;
    }
    this.show();
  }

  async end(): Promise<void> {
    await this.hand();
    await this.job.end();
  }

  private press(byte: number): Promise<void> | undefined {
    // Pasted text may end its lines with both.
    if (byte === LF && this.last === CR) return undefined;
    if (byte === CTRL_D) return this.line.length > 0 ? this.hand() : this.end();
    if (byte === CR || byte === LF) {
      this.line.push(LF);
      this.echo.push(LF);
      return this.hand();
    }
    if (byte === DELETE || byte === BACKSPACE) this.eraseCharacter();
    else if (byte === CTRL_U) this.eraseWhile(() => true);
    else if (byte === CTRL_W) this.eraseWord();
    else if (byte === CTRL_C || byte === CTRL_BACKSLASH) this.interrupt(byte);
    else {
      this.line.push(byte);
      this.echo.push(...shownAs(byte));
    }
    return this.line.length >= LONGEST_LINE ? this.hand() : undefined;
  }

  private interrupt(byte: number): void {
    this.line = [];
    this.echo.push(...shownAs(byte));
    this.show();
    this.onSignal(byte === CTRL_C ? "SIGINT" : "SIGQUIT");
  }

  private eraseCharacter(): void {
    let byte = this.line.pop();
    while (byte !== undefined && isUtf8Continuation(byte)) byte = this.line.pop();
    for (const _ of byte === undefined ? [] : shownAs(byte)) this.echo.push(BACKSPACE, SPACE, BACKSPACE);
  }

  private eraseWord(): void {
    this.eraseWhile((byte) => byte === SPACE || byte === TAB);
    this.eraseWhile((byte) => byte !== SPACE && byte !== TAB);
  }

  private eraseWhile(test: (byte: number) => boolean): void {
    while (this.line.length > 0 && test(this.line.at(-1) ?? 0)) this.eraseCharacter();
  }

  private hand(): Promise<void> {
    this.show();
    return this.line.length > 0 ? this.job.write(Buffer.from(this.line.splice(0))) : Promise.resolve();
  }

  private show(): void {
    if (this.echo.length > 0) this.onEcho(Buffer.from(this.echo.splice(0)));
  }
}

function isUtf8Continuation(byte: number): boolean {
  return (byte & 0xc0) === 0x80;
}

/** A control character as ^C, and a tab as one space, so that it can be erased. */
function shownAs(byte: number): number[] {
  if (byte === TAB) return [SPACE];
  return byte < SPACE ? ["^".charCodeAt(0), byte + 64] : [byte];
}

/** A raw terminal needs both to start a line. */
export function withCarriageReturns(chunk: Buffer): Buffer {
  return chunk.includes(LF) ? Buffer.from(chunk.toString("latin1").replaceAll("\n", "\r\n"), "latin1") : chunk;
}
