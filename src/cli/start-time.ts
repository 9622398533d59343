// A time in the future, as people type it.

import { parseDateTime } from "../base/date-time.ts";
import { InputError, messageOf } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import { parseDuration } from "../base/units.ts";

/** Gives ISO 8601 UTC. A time without a zone is local. */
export function parseStart(typed: string, now: number): string {
  const text = typed.trim();
  const delayMs = /^now$/i.test(text) ? 0 : parseDuration(/^(?:now)?\+(.+)$/i.exec(text)?.[1] ?? "");
  const time: string | null = new Date(delayMs === undefined ? parseDate(text) : now + delayMs).toJSON();
  if (time) return time;
  const wanted = 'a time such as "2031-05-17 08:00", 2031-05-17T06:00Z or +2h';
  throw new InputError(`--start: expected ${wanted}, not "${oneLine(typed, 60)}"`);
}

function parseDate(text: string): number {
  try {
    return parseDateTime(text) ?? Number.NaN;
  } catch (cause) {
    throw new InputError(`--start: ${messageOf(cause)}`, { cause });
  }
}
