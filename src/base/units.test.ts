import { expect, test } from "vitest";
import { formatDuration, formatSize, parseDuration, parsePercent, parseSize } from "./units.ts";

test("durations", () => {
  expect(["500ms", "1h30m", "2 Minutes", "1.5d", "0"].map(parseDuration)).toEqual([
    500, 5_400_000, 120_000, 129_600_000, 0,
  ]);
  expect(["2 months", "1mo", "5y"].map((text) => parseDuration(text) / 86_400_000)).toEqual([61, 30.5, 1830]);
  for (const text of ["10", "-1s", "1x", "", "1constructor"]) expect(parseDuration(text)).toBeUndefined();
  expect([250, 45_000, 200_000, 3_600_000, 187_200_000].map(formatDuration)).toEqual([
    "250ms",
    "45s",
    "3m20s",
    "1h",
    "2d4h",
  ]);
});

test("sizes and percentages", () => {
  expect(["1000", "512M", "4 GiB", "1kb", "4e9", "1,5G"].map(parseSize)).toEqual([
    1000,
    2 ** 29,
    2 ** 32,
    1024,
    4e9,
    undefined,
  ]);
  expect([0, 1536, 200 * 2 ** 30].map(formatSize)).toEqual(["0 B", "1.5 KiB", "200 GiB"]);
  expect(["90%", "0.5 %", "90"].map(parsePercent)).toEqual([90, 0.5, undefined]);
});
