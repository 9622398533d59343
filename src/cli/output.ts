// How commands print: results on standard output, all else on standard error, colour only on a terminal.

import { oneLine } from "../base/text.ts";

export interface JsonOption {
  readonly json?: boolean;
}

export function print(...lines: readonly string[]): void {
  process.stdout.write(`${lines.join("\n")}\n`);
}

export function note(...lines: readonly string[]): void {
  process.stderr.write(`${lines.join("\n")}\n`);
}

/** One JSON document if it was asked for, else the lines for people. */
export function report(options: JsonOption, document: unknown, lines: () => readonly string[]): void {
  if (options.json) print(JSON.stringify(document, null, 2));
  else print(...lines());
}

const GREEN = 32;
const YELLOW = 33;
const RED = 31;
const CYAN = 36;
const COLOURS: ReadonlyMap<string, number> = new Map([
  ["healthy", GREEN],
  ["ok", GREEN],
  ["suspect", YELLOW],
  ["warning", YELLOW],
  ["failing", RED],
  ["critical", RED],
  ["held", RED],
  ["repairing", CYAN],
  ["verifying", CYAN],
]);

/** Colours a health or a status; other text is left as it is. */
export function paint(word: string): string {
  const colour = COLOURS.get(word.trim());
  if (colour === undefined || !process.stdout.isTTY || process.env.NO_COLOR) return word;
  return `\x1b[${colour}m${word}\x1b[0m`;
}

/** Aligned columns. Cells are other people's text, and are made printable. */
export function table(rows: readonly (readonly string[])[]): string[] {
  const cells = rows.map((row) => row.map((cell) => oneLine(cell, 2000)));
  const widths: number[] = [];
  for (const row of cells) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
  }
  const align = (cell: string, column: number): string => paint(cell.padEnd(widths[column] ?? 0));
  return cells.map((row) => row.map(align).join("  ").trimEnd());
}
