import { expect, test } from "vitest";
import { parseStart } from "./start-time.ts";

const NOW = Date.UTC(2030, 0, 1);

test.each([
  ["now", "2030-01-01T00:00:00.000Z"],
  ["+90m", "2030-01-01T01:30:00.000Z"],
  ["2031-05-17T08:00+02:00", "2031-05-17T06:00:00.000Z"],
  ["2031-05-17t06:00:30.000z", "2031-05-17T06:00:30.000Z"],
  [" 2031-05-17 8:00 ", new Date(2031, 4, 17, 8).toISOString()],
])("%j is %s", (typed, time) => {
  expect(parseStart(typed, NOW)).toBe(time);
});

test.each(["", "2h", "2031-05-17", "2031-02-30 08:00", "2031-02-30T08:00Z", "2031-05-17 25:00", "17.05.2031 08:00"])(
  "%j is refused",
  (typed) => expect(() => parseStart(typed, NOW)).toThrow("--start: "),
);
