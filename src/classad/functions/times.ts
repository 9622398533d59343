// Functions on times. The present comes from the evaluation's clock, and the zone from the process.

import { adFromObject } from "../object-ad.ts";
import { DAY, intervalText, localOffset, parseAbsolute, parseRelative, wallClock } from "../time-text.ts";
import { AbsoluteTime, ERROR, type Evaluation, numberOf, RelativeTime, truncate, type Value } from "../values.ts";
import { type Builtin, type Builtins, strict, takes } from "./builtin.ts";
import { dayOfYear, strftime } from "./strftime.ts";

/** Steps charged for formatting a time, and for each character of the format. */
const FORMAT_COST = 200;
const DIRECTIVE_COST = 30;

function secondsOf(value: Value): number | undefined {
  const seconds = value instanceof AbsoluteTime || value instanceof RelativeTime ? value.seconds : numberOf(value);
  return seconds !== undefined && Math.abs(seconds) <= Number.MAX_SAFE_INTEGER ? seconds : undefined;
}

function localTime(seconds: number): AbsoluteTime {
  return new AbsoluteTime(Math.floor(seconds), localOffset(seconds));
}

function now(evaluation: Evaluation): AbsoluteTime {
  return localTime(evaluation.clock.now() / 1000);
}

/** An absolute time as it is, or a number of seconds since 1970 in the local zone. */
function timeOf(value: Value): AbsoluteTime | undefined {
  if (value instanceof AbsoluteTime) return value;
  const seconds = secondsOf(value);
  return seconds === undefined ? undefined : localTime(seconds);
}

function absTime([value, zone]: readonly Value[], evaluation: Evaluation): Value {
  if (value === undefined) return now(evaluation);
  const time = typeof value === "string" ? parseAbsolute(value) : timeOf(value);
  const offset = zone === undefined ? time?.offset : secondsOf(zone);
  if (time === undefined || offset === undefined || Math.abs(offset) >= DAY) return ERROR;
  const shown = new AbsoluteTime(time.seconds, Math.trunc(offset) + 0);
  return wallClock(shown) ? shown : ERROR;
}

function relTime(value: Value): Value {
  if (typeof value === "string") return parseRelative(value) ?? ERROR;
  const seconds = secondsOf(value);
  return seconds === undefined ? ERROR : new RelativeTime(seconds);
}

function splitTime(value: Value): Value {
  if (value instanceof RelativeTime) {
    const whole = BigInt(Math.trunc(value.seconds));
    return adFromObject({
      Type: "RelativeTime",
      Days: whole / BigInt(DAY),
      Hours: (whole / 3600n) % 24n,
      Minutes: (whole / 60n) % 60n,
      Seconds: value.seconds % 60,
    });
  }
  const time = timeOf(value);
  const date = time && wallClock(time);
  if (!date) return ERROR;
  return adFromObject({
    Type: "AbsoluteTime",
    Year: BigInt(date.getUTCFullYear()),
    Month: BigInt(date.getUTCMonth() + 1),
    Day: BigInt(date.getUTCDate()),
    Hours: BigInt(date.getUTCHours()),
    Minutes: BigInt(date.getUTCMinutes()),
    Seconds: BigInt(date.getUTCSeconds()),
    Offset: BigInt(time.offset),
  });
}

function formatTime(args: readonly Value[], evaluation: Evaluation): Value {
  const time = args.length === 0 ? now(evaluation) : timeOf(args[0]);
  const format = args.length === 2 ? args[1] : "%c";
  const date = time && wallClock(time);
  if (!date || typeof format !== "string") return ERROR;
  evaluation.spend(FORMAT_COST + format.length * DIRECTIVE_COST);
  return strftime(format, time, date);
}

function field(ofDate?: (date: Date) => number, ofSeconds?: (seconds: number) => number): Builtin {
  return takes(1, 1, ([value]) => {
    if (value instanceof RelativeTime && ofSeconds) return truncate(ofSeconds(value.seconds));
    const date = value instanceof AbsoluteTime ? wallClock(value) : undefined;
    return date && ofDate ? ofDate(date) : ERROR;
  });
}

export const timeFunctions = (): Builtins => ({
  time: takes(0, 0, (_, evaluation) => Math.floor(evaluation.clock.now() / 1000)),
  currentTime: takes(0, 0, (_, evaluation) => now(evaluation)),
  timeZoneOffset: takes(0, 0, (_, evaluation) => new RelativeTime(now(evaluation).offset)),
  dayTime: takes(0, 0, (_, evaluation) => {
    const { seconds, offset } = now(evaluation);
    return new RelativeTime((seconds + offset) % DAY);
  }),
  absTime: strict(0, 2, absTime),
  relTime: strict(1, 1, ([value]) => relTime(value)),
  splitTime: takes(1, 1, ([value]) => splitTime(value)),
  formatTime: takes(0, 2, formatTime),
  interval: takes(1, 1, ([value]) => {
    const seconds = secondsOf(value);
    return seconds === undefined ? ERROR : intervalText(Math.trunc(seconds));
  }),
  getYear: field((date) => date.getUTCFullYear()),
  getMonth: field((date) => date.getUTCMonth() + 1),
  getDayOfYear: field(dayOfYear),
  getDayOfMonth: field((date) => date.getUTCDate()),
  getDayOfWeek: field((date) => date.getUTCDay()),
  getDays: field(undefined, (seconds) => seconds / DAY),
  getHours: field(
    (date) => date.getUTCHours(),
    (seconds) => (seconds / 3600) % 24,
  ),
  getMinutes: field(
    (date) => date.getUTCMinutes(),
    (seconds) => (seconds / 60) % 60,
  ),
  getSeconds: field(
    (date) => date.getUTCSeconds(),
    (seconds) => seconds % 60,
  ),
});
