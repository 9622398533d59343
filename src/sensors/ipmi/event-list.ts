// Reads a BMC's event log from `ipmitool sel elist` or `sel list`.

import { oneLine } from "../../base/text.ts";
import type { Severity } from "../../contracts/events.ts";
import { severityOfWords } from "./wording.ts";

export interface LogEntry {
  /** Tells it from every other entry, also from one that has its number after the log was cleared. */
  readonly key: string;
  readonly severity: Severity;
  readonly message: string;
}

/** Throws for text in which no entry can be read. */
export function parseEventList(text: string): LogEntry[] {
  const entries = text.split("\n").flatMap((line) => parseEntry(line.split("|").map((cell) => cell.trim())) ?? []);
  if (entries.length > 0 || /^\s*(SEL has no entries\s*)?$/.test(text)) return entries;
  throw new Error(`ipmitool's event list cannot be read: "${oneLine(text, 100)}"`);
}

function parseEntry([id = "", ...cells]: readonly string[]): LogEntry | undefined {
  if (!/^[0-9a-f]{1,4}$/.test(id) || cells.length === 0) return undefined;
  // A kernel panic and some vendors' records have no time.
  if (cells.length < 4) {
    const message = cells.join(": ");
    return { key: `${id} ${message}`, severity: severityOfWords(message), message };
  }
  const [date = "", time = "", sensor, what = "", direction = "", detail] = cells;
  // The sensor's name and the form of the time change with ipmitool's version and the BMC's firmware.
  const moment = `${date.replace(/\/\d\d(\d\d)$/, "/$1")} ${time.split(" ")[0]}`;
  const when = date === "Pre-Init" ? "" : ` (logged ${date} ${time})`;
  return {
    key: `${id} ${moment} ${direction}`,
    severity: direction === "Deasserted" ? "info" : severityOfWords(what),
    message: `${sensor}: ${[what, direction.toLowerCase(), detail].filter(Boolean).join(", ")}${when}`,
  };
}
