import { expect, test } from "vitest";
import { formatReading, instancesOf } from "./format.ts";

test.each([
  ["cpu.busy_percent", 3.14, "3.1%"],
  ["cpu.busy_percent", 42.4, "42%"],
  ["filesystem.used_bytes{/mnt/a_percent}", 1536, "1.5 KiB"],
  ["disk.read_bytes_per_second{sda}", 0, "0 B/s"],
  ["network.errors_per_second{ib0}", 0.5, "0.5/s"],
  ["system.uptime_seconds", 90_000, "1d1h"],
  ["load.one", 1234.567, "1,234.57"],
  ["load.one", undefined, "–"],
])("%s of %s reads %s", (series, value, text) => {
  expect(formatReading(series, value)).toBe(text);
});

test("an instance may hold braces", () => {
  expect(instancesOf("a.b", ["a.b{/x{1}}", "a.bc{y}", "a.b"])).toEqual(["/x{1}"]);
});
