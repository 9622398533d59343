// The end of what a plugin wrote to its standard error, which usually says why it died.

import { oneLine } from "../../base/text.ts";

const KEPT_LINES = 12;

export class LastWords {
  readonly lines: string[] = [];

  add(text: string): void {
    const line = oneLine(text.slice(0, 1000), 300);
    if (line === "") return;
    // A traceback's carets point by their indentation.
    this.lines.push((/^ {0,200}/.exec(text)?.[0] ?? "") + line);
    if (this.lines.length > KEPT_LINES) this.lines.shift();
  }

  /** Python ends with the error, and names its place above; Node puts a stack and its version after it. */
  gist(): string | undefined {
    const error = this.lines.findLast((line) => /^[\w.]*(Error|Exception)\b/.test(line));
    const last = this.lines.at(-1)?.trim();
    if (last?.startsWith("Node.js v")) return error ?? last;
    const place = this.lines.map((line) => /^ +File "(?:.*\/)?(.+)", line (\d+)/.exec(line)).findLast(Boolean);
    return place && last === error ? `${last} (${place[1]}:${place[2]})` : last;
  }
}
