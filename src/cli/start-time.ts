// A time in the future, as people type it.

import { InputError } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import { parseDuration } from "../base/units.ts";
import { localTime } from "./node-text.ts";

const DATE_AND_TIME = /^(\d{4}-\d\d-\d\d)[T ]+(\d\d?:\d\d)(:\d\d)?(?:\.\d+)? ?(Z|[+-]\d\d:\d\d)?$/;

/** Gives ISO 8601 UTC. A time without a zone is local. */
export function parseStart(typed: string, now: number): string {
  const text = typed.trim();
  const delayMs = /^now$/i.test(text) ? 0 : parseDuration(/^(?:now)?\+(.+)$/i.exec(text)?.[1] ?? "");
  const time = delayMs === undefined ? parseDate(text.toUpperCase()) : new Date(now + delayMs).toJSON();
  if (time) return time;
  const wanted = 'a time such as "2031-05-17 08:00", 2031-05-17T06:00Z or +2h';
  throw new InputError(`--start: expected ${wanted}, not "${oneLine(typed, 60)}"`);
}

function parseDate(text: string): string | undefined {
  const [, date, minutes, seconds = ":00", zone] = DATE_AND_TIME.exec(text) ?? [];
  if (minutes === undefined) return undefined;
  const plain = `${date}T${minutes.padStart(5, "0")}${seconds}`;
  const time: string | null = new Date(`${plain}${zone ?? ""}`).toJSON();
  if (time === null) return undefined;
  // Date moves 30 February, and an hour that summer time leaves out, to a time that nobody asked for.
  const readBack = zone === undefined ? localTime(time).replace(" ", "T") : new Date(`${plain}Z`).toJSON();
  if (!readBack.startsWith(plain)) throw new InputError(`--start: there is no such time as ${text}`);
  return time;
}
