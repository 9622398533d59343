import { expect, test } from "vitest";
import { chartLines } from "./metrics-text.ts";

const series = (node: string, metric: string, values) => ({ node, metric, values, lows: values, highs: values });
const lines = (all, style = {}) =>
  chartLines(
    { since: "2030-01-01T00:00:00Z", stepMs: 10_000, resolution: "raw", series: all },
    { width: 80, ...style },
  ).slice(2);

test("nodes share a scale, gaps are blank, and figures have units", () => {
  const gibibytes = (...values) => values.map((value) => value && value * 2 ** 30);
  expect(
    lines([
      series("n10", "disk.used_bytes{/tmp}", gibibytes(1, 2, null, null, 7, 8, null)),
      series("n2", "disk.used_bytes{/}", gibibytes(4, 4, 4, 4, 4, 4, 4)),
    ]),
  ).toEqual([
    "disk.used_bytes      MIN     MEAN    MAX   LAST",
    "n2 /      ▄▄▄▄▄▄▄  4 GiB    4 GiB  4 GiB  4 GiB",
    "n10 /tmp  ▁▂  ▇█   1 GiB  4.5 GiB  8 GiB  8 GiB",
  ]);
});

test.each([60, 80, 200])("long names and many steps fit %i columns", (width) => {
  const values = Array.from({ length: 360 }, (_, step) => (step > 100 && step < 200 ? null : step));
  const text = lines([series("n1", `${"x".repeat(100)}.y{/\x1b[2J${"long/".repeat(50)}}`, values)], { width });
  expect(text.map((line) => line.length)).toEqual([width, width]);
  expect(text[1]).toMatch(/▁.* +.*█/);
  expect(text[1]).not.toContain("\x1b");
});

test("a constant is flat, and the largest doubles are drawn", () => {
  expect(lines([series("n1", "a.b", Array(360).fill(0.1))])[1]).toMatch(/^n1 {2}▁+ {2}0\.1/);
  expect(lines([series("n1", "a.b", [-1.7e308, 1.7e308])])[1]).toMatch(/^n1 {2}▁█ .{1,70}$/);
});

test("of a thousand nodes the highest and the lowest are shown", () => {
  const all = Array.from({ length: 1000 }, (_, index) => series(`n${index}`, "load.one", [index]));
  const text = lines(all);
  expect([1, 10, 11, 21].map((index) => text[index].slice(0, 7))).toEqual(["n999  █", "n990  █", "... 980", "n0    ▁"]);
  expect([text.length, lines(all, { all: true }).length]).toEqual([22, 1001]);
});
