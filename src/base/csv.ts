// Rows of CSV that a spreadsheet shows as text, whoever wrote the cells.

import { oneLine } from "./text.ts";

// Also after a semicolon, at which spreadsheets split cells in much of Europe; and the full-width signs.
const FORMULA_START = /(^|;)(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])/g;

export function csvRow(cells: readonly string[]): string {
  return cells.map(csvCell).join(",");
}

function csvCell(cell: string): string {
  const text = oneLine(cell, Number.POSITIVE_INFINITY).replace(FORMULA_START, "$1'");
  return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
