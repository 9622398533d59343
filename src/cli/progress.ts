// Progress on standard error, rewritten in place. Where that is no terminal, nothing.

import { oneLine } from "../base/text.ts";
import { formatSize } from "../base/units.ts";

const REDRAW_MS = 100;
const ERASE_BELOW = "\r\x1b[J";
const ONE_LINE_UP = "\x1b[A";
// Wide characters could still wrap a line, which would then not be erased.
const NO_WRAP = "\x1b[?7l";
const WRAP = "\x1b[?7h";

export class Progress {
  readonly isShown = process.stderr.isTTY === true && process.env.TERM !== "dumb";
  private drawnAt: number | undefined;
  private lineCount = 0;

  /** How many lines it can show at once. */
  get room(): number {
    return (process.stderr.rows || 24) - 1;
  }

  show(...lines: readonly string[]): void {
    if (!this.isShown) return;
    const width = Math.max(20, (process.stderr.columns || 80) - 1);
    const fit = (line: string): string => {
      const indent = /^ */.exec(line)?.[0] ?? "";
      return indent + oneLine(line, width - indent.length);
    };
    process.stderr.write(this.erasure() + NO_WRAP + lines.map(fit).join("\n") + WRAP);
    this.drawnAt = performance.now();
    this.lineCount = lines.length;
  }

  /** May be called for every chunk. */
  showOften(text: () => string): void {
    if (this.drawnAt === undefined || performance.now() - this.drawnAt >= REDRAW_MS) this.show(text());
  }

  showBytes(what: string, bytes: number, totalBytes: number): void {
    this.showOften(() => transferText(what, bytes, totalBytes));
  }

  clear(): void {
    if (this.drawnAt !== undefined) process.stderr.write(this.erasure());
    this.drawnAt = undefined;
    this.lineCount = 0;
  }

  private erasure(): string {
    return ONE_LINE_UP.repeat(Math.max(0, this.lineCount - 1)) + ERASE_BELOW;
  }
}

export function transferText(what: string, bytes: number, totalBytes: number): string {
  const percent = totalBytes === 0 ? 100 : Math.min(100, Math.floor((100 * bytes) / totalBytes));
  return `${what}: ${percent}%, ${formatSize(bytes)} of ${formatSize(totalBytes)}`;
}
