// Times as text, both ways.

import { AbsoluteTime, RelativeTime } from "./values.ts";

export const DAY = 86_400;
// Year 0 to year 9999, which four digits can show.
const EARLIEST = -62_167_219_200;
const LATEST = 253_402_300_799;

export function pad(number: number, width = 2, fill = "0"): string {
  return String(number).padStart(width, fill);
}

export function localOffset(seconds: number): number {
  return 0 - Math.round(new Date(seconds * 1000).getTimezoneOffset() * 60);
}

/** A date whose UTC fields are what a clock in the time's own zone shows. Undefined beyond the calendar. */
export function wallClock(time: AbsoluteTime): Date | undefined {
  const seconds = time.seconds + time.offset;
  return seconds >= EARLIEST && seconds <= LATEST ? new Date(seconds * 1000) : undefined;
}

export function zoneText(offset: number, separator: string): string {
  const minutes = Math.trunc(Math.abs(offset) / 60);
  return `${offset < 0 ? "-" : "+"}${pad(Math.trunc(minutes / 60))}${separator}${pad(minutes % 60)}`;
}

export function absoluteText(time: AbsoluteTime): string {
  const date = wallClock(time);
  if (date === undefined) return String(time.seconds);
  return date.toISOString().slice(0, 19) + zoneText(time.offset, ":");
}

/** `days+hh:mm:ss`, without the leading fields that are zero. */
export function intervalText(seconds: number): string {
  const whole = Math.trunc(Math.abs(seconds));
  const clock = [Math.trunc(whole / 3600) % 24, Math.trunc(whole / 60) % 60, whole % 60].map((field) => pad(field));
  const text = `${Math.trunc(whole / DAY)}+${clock.join(":")}`.replace(/^[0+:]+(?=\d)/, "");
  return seconds < 0 ? `-${text}` : text;
}

export function relativeText({ seconds }: RelativeTime): string {
  const milliseconds = Math.round(Math.abs(seconds) * 1000);
  const fraction = milliseconds % 1000 === 0 ? "" : `.${pad(milliseconds % 1000, 3)}`;
  const whole = intervalText(milliseconds / 1000).replace(/^\d(?=:|$)/, "0$&");
  return `${seconds < 0 ? "-" : ""}${whole}${fraction}`;
}

const LONGEST_TIME_TEXT = 100;
const ABSOLUTE =
  /^(\d{4})[-/]?(\d\d)[-/]?(\d\d)(?:[T ]?(\d\d)(?::?(\d\d)(?::?(\d\d)(?:\.\d+)?)?)?)? ?(?:(Z)|([-+])(\d\d):?(\d\d))?$/i;
const CLOCK = /^(?:(\d+)\+)?(?:(?:(\d+):)?(\d+):)?(\d+(?:\.\d*)?)$/;
const UNITS = /^(?=.)(?:(\d+)d)?(?:(\d+)h)?(?:(\d+)m)?(?:(\d+(?:\.\d*)?)s?)?$/i;

/** ISO 8601, with or without separators. Without a zone it is local time. */
export function parseAbsolute(text: string): AbsoluteTime | undefined {
  const match = text.length <= LONGEST_TIME_TEXT && ABSOLUTE.exec(text.trim());
  if (!match) return undefined;
  const [, year, month, day, hour = "00", minute = "00", second = "00", utc, sign, zoneHours, zoneMinutes] = match;
  const plain = `${year}-${month}-${day}T${hour}:${minute}:${second}`;
  const wall = Date.parse(`${plain}Z`) / 1000;
  if (Number.isNaN(wall)) return undefined;
  let offset = 0;
  if (sign) offset = (sign === "-" ? -60 : 60) * (Number(zoneHours) * 60 + Number(zoneMinutes)) + 0;
  else if (!utc) offset = localOffset(Date.parse(plain) / 1000);
  return new AbsoluteTime(wall - offset, offset);
}

/** `1+02:03:04.5` or `1d 2h 3m 4.5s`. */
export function parseRelative(text: string): RelativeTime | undefined {
  if (text.length > LONGEST_TIME_TEXT) return undefined;
  const compact = text.replace(/\s/g, "");
  const unsigned = compact.replace(/^-/, "");
  const match = CLOCK.exec(unsigned) ?? UNITS.exec(unsigned);
  if (!match) return undefined;
  const [, days = 0, hours = 0, minutes = 0, seconds = 0] = match;
  const total = Number(days) * DAY + Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds);
  return new RelativeTime(compact === unsigned ? total : -total);
}
