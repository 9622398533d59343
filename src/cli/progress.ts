// One line of progress on standard error, rewritten in place. Where that is no terminal, nothing.

import { oneLine } from "../base/text.ts";
import { formatSize } from "../base/units.ts";

const REDRAW_MS = 100;
const ERASE_LINE = "\r\x1b[K";

export class Progress {
  private drawnAt: number | undefined;

  show(text: string): void {
    if (!process.stderr.isTTY) return;
    this.drawnAt = performance.now();
    process.stderr.write(ERASE_LINE + oneLine(text, Math.max(20, (process.stderr.columns || 80) - 1)));
  }

  /** May be called for every chunk. */
  showOften(text: () => string): void {
    if (this.drawnAt === undefined || performance.now() - this.drawnAt >= REDRAW_MS) this.show(text());
  }

  showBytes(what: string, bytes: number, totalBytes: number): void {
    this.showOften(() => transferText(what, bytes, totalBytes));
  }

  clear(): void {
    if (this.drawnAt !== undefined) process.stderr.write(ERASE_LINE);
    this.drawnAt = undefined;
  }
}

export function transferText(what: string, bytes: number, totalBytes: number): string {
  const percent = totalBytes === 0 ? 100 : Math.min(100, Math.floor((100 * bytes) / totalBytes));
  return `${what}: ${percent}%, ${formatSize(bytes)} of ${formatSize(totalBytes)}`;
}
