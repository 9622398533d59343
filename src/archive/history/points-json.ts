// Points as JSON, written byte by byte: formatting a Date for each, or joining many short strings, costs several times more.

import { LONGEST_NUMBER, putNumber, textRoom } from "./number-text.ts";

const DAY_MS = 86_400_000;
const ZERO = "0".charCodeAt(0);
const COMMA = ",".charCodeAt(0);
const BRACKET = "]".charCodeAt(0);
/** How a point begins, and where the time of day stands in that. */
const OPENING = '["2030-01-31T00:00:00.000Z",';
const [HOURS, MINUTES, SECONDS, MILLISECONDS] = [13, 16, 19, 22];
const LONGEST_POINT = `${OPENING}],`.length + LONGEST_NUMBER;

/** `["TIME",VALUE],...` JSON has no NaN or infinity, so such a sample is left out. */
export function pointsJson(times: Float64Array, values: Float64Array): string {
  const bytes = textRoom(times.length * LONGEST_POINT);
  let length = 0;
  let midnight = Number.NaN;
  let opening = Buffer.alloc(0);
  for (let index = 0; index < times.length; index++) {
    const time = times[index] as number;
    const value = values[index] as number;
    if (!Number.isFinite(value)) continue;
    if (!(time >= midnight && time < midnight + DAY_MS)) {
      midnight = Math.floor(time / DAY_MS) * DAY_MS;
      opening = Buffer.from(`["${new Date(midnight).toISOString()}",`);
    }
    bytes.set(opening, length);
    putTimeOfDay(bytes, length, Math.floor(time - midnight));
    length = putNumber(bytes, length + OPENING.length, value);
    bytes[length++] = BRACKET;
    bytes[length++] = COMMA;
  }
  return bytes.toString("latin1", 0, Math.max(length - 1, 0));
}

function putTimeOfDay(bytes: Buffer, start: number, ms: number): void {
  putTwoDigits(bytes, start + HOURS, (ms / 3_600_000) | 0);
  putTwoDigits(bytes, start + MINUTES, ((ms / 60_000) | 0) % 60);
  putTwoDigits(bytes, start + SECONDS, ((ms / 1000) | 0) % 60);
  putTwoDigits(bytes, start + MILLISECONDS, ((ms / 10) | 0) % 100);
  bytes[start + MILLISECONDS + 2] = ZERO + (ms % 10);
}

function putTwoDigits(bytes: Buffer, at: number, number: number): void {
  bytes[at] = ZERO + ((number / 10) | 0);
  bytes[at + 1] = ZERO + (number % 10);
}
