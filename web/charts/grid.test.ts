import { expect, test } from "vitest";
import { bridged, csvOf, linesOf } from "./grid.ts";
import { movedSpan, zoomedSpan } from "./span.ts";

const _ = null;
const series = (node, values, metric = "load.one") => ({ node, metric, values, lows: values, highs: values });

test("a missed step is a gap, and the steps between slow readings are not", () => {
  expect(bridged([1, 2, _, 4, 5, 6])).toEqual([1, 2, _, 4, 5, 6]);
  const over = undefined;
  expect(bridged([1, _, 2, _, 3, _, _, _, 4, _, 5])).toEqual([1, over, 2, over, 3, _, _, _, 4, over, 5]);
  expect(bridged([1, _, _, _, 2])).toEqual([1, _, _, _, 2]);
});

test("of too many series the highest are drawn, in the order of their names", () => {
  const many = Array.from({ length: 20 }, (_unused, index) => series(`n${index + 1}`, [index]));
  expect(linesOf(many, "").map(({ label }) => label)).toEqual(many.slice(4).map(({ node }) => node));
});

test("in CSV a name is no formula, a negative number is a number, and a gap has no row", () => {
  const chart = { since: "2030-01-01T00:00:00Z", stepMs: 1000, series: [series("@head", [-1.5, _], "a.b{x;=1+1}")] };
  expect(csvOf(chart).split("\r\n")).toEqual([
    "time,node,metric,value,min,max",
    `2030-01-01T00:00:00.000Z,'@head,"a.b{x;'=1+1}",-1.5,-1.5,-1.5`,
    "",
  ]);
});

test("zooming out doubles the time and stops at now, and a mangled address is no zoom", () => {
  const span = { since: 100_000, until: 200_000 };
  expect(movedSpan(span, [-0.5, 0.5], 900_000)).toEqual({ since: 50_000, until: 250_000 });
  expect(movedSpan(span, [-0.5, 0.5], 210_000)).toEqual({ since: 10_000, until: 210_000 });
  expect(zoomedSpan({ since: "2030-01-02", until: "2030-01-01" })).toBeUndefined();
  expect(zoomedSpan({ since: "soon", until: "2030-01-01" })).toBeUndefined();
});
