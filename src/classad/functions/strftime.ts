// C's strftime in the C locale. A directive that it does not know is left as it is.

import { DAY, pad, zoneText } from "../time-text.ts";
import type { AbsoluteTime } from "../values.ts";

const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");
const MONTHS = "January February March April May June July August September October November December".split(" ");
const SHORTHANDS: Readonly<Record<string, string>> = {
  c: "%a %b %e %H:%M:%S %Y",
  D: "%m/%d/%y",
  F: "%Y-%m-%d",
  h: "%b",
  r: "%I:%M:%S %p",
  R: "%H:%M",
  T: "%H:%M:%S",
  x: "%m/%d/%y",
  X: "%H:%M:%S",
};

/** Counted from 0. */
export function dayOfYear(date: Date): number {
  const newYear = new Date(date).setUTCMonth(0, 1);
  return (date.getTime() - newYear) / (DAY * 1000);
}

/** `date` is the time's `wallClock`. */
export function strftime(format: string, time: AbsoluteTime, date: Date): string {
  const weekday = date.getUTCDay();
  const sinceMonday = (weekday + 6) % 7;
  const hour = date.getUTCHours();
  const year = date.getUTCFullYear();
  // An ISO week belongs to the year of its Thursday.
  const thursday = new Date(date.getTime() + (3 - sinceMonday) * DAY * 1000);
  const fields: Readonly<Record<string, string | number | undefined>> = {
    a: WEEKDAYS[weekday]?.slice(0, 3),
    A: WEEKDAYS[weekday],
    b: MONTHS[date.getUTCMonth()]?.slice(0, 3),
    B: MONTHS[date.getUTCMonth()],
    C: pad(Math.trunc(year / 100)),
    d: pad(date.getUTCDate()),
    e: pad(date.getUTCDate(), 2, " "),
    g: pad(thursday.getUTCFullYear() % 100),
    G: thursday.getUTCFullYear(),
    H: pad(hour),
    I: pad(hour % 12 || 12),
    j: pad(dayOfYear(date) + 1, 3),
    k: pad(hour, 2, " "),
    l: pad(hour % 12 || 12, 2, " "),
    m: pad(date.getUTCMonth() + 1),
    M: pad(date.getUTCMinutes()),
    n: "\n",
    p: hour < 12 ? "AM" : "PM",
    s: time.seconds,
    S: pad(date.getUTCSeconds()),
    t: "\t",
    u: sinceMonday + 1,
    U: pad(Math.trunc((dayOfYear(date) + 7 - weekday) / 7)),
    V: pad(Math.trunc(dayOfYear(thursday) / 7) + 1),
    w: weekday,
    W: pad(Math.trunc((dayOfYear(date) + 7 - sinceMonday) / 7)),
    y: pad(year % 100),
    Y: year,
    z: zoneText(time.offset, ""),
    Z: time.offset === 0 ? "UTC" : zoneText(time.offset, ""),
    "%": "%",
  };
  return format
    .replace(/%(.)/g, (directive, letter: string) => SHORTHANDS[letter] ?? directive)
    .replace(/%(.)/g, (directive, letter: string) => String(fields[letter] ?? directive));
}
