import fc from "fast-check";
import { expect, test } from "vitest";
import { chart } from "../../contracts/metrics.ts";
import { chartJson, seriesJson } from "./answer-json.ts";
import { chartStep } from "./chart-step.ts";

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const parse = (parts: Iterable<string>) => JSON.parse([...parts].join(""));

test("any times, doubles and names read back exactly, but for what JSON cannot say", () => {
  const point = fc.tuple(fc.oneof(fc.integer({ min: 0, max: 4e12 }), fc.nat(2 * HOUR)), fc.double());
  const one = fc.record({ node: fc.string(), metric: fc.string({ unit: "binary" }), points: fc.array(point) });
  const property = fc.property(fc.array(one, { maxLength: 3 }), (all) => {
    const given = all.map(({ points, ...names }) => ({
      ...names,
      times: Float64Array.from(points, ([time]) => time),
      values: Float64Array.from(points, ([, value]) => value),
    }));
    const wanted = all.map(({ points, ...names }) => ({
      ...names,
      points: points
        .filter(([, value]) => Number.isFinite(value))
        .map(([time, value]) => [new Date(time).toJSON(), value]),
    }));
    expect(parse(seriesJson(given))).toEqual(wanted);
  });
  const odd = [-0, Number.NaN, 1 / 0].map((value) => [1, value]);
  fc.assert(property, { seed: 1, examples: [[[{ node: "n", metric: "m", points: odd }]]] });
});

test("a chart has null in its gaps, and for what is not finite", () => {
  const [times, values] = [Float64Array.of(10, 30, 40), Float64Array.of(1, 1 / 0, 3)];
  const series = { node: "n1", metric: 'a"b', times, values, lows: values, highs: Float64Array.of(2, Number.NaN, 3) };
  const grid = { since: 0, stepMs: 10, steps: 5, resolution: "raw" } as const;
  expect(chart.parse(parse(chartJson(grid, [series, series]))).series[1]).toEqual({
    node: "n1",
    metric: 'a"b',
    values: [null, 1, null, null, 3],
    lows: [null, 1, null, null, 3],
    highs: [null, 2, null, null, 3],
  });
});

test("a chart's mean is rounded only where its range is far wider than that", () => {
  const [times, values] = [Float64Array.of(0, 10, 20), Float64Array.of(4 / 3, 4e-6 / 3, 1.00001)];
  const [lows, highs] = [Float64Array.of(1, 1e-6, 1), Float64Array.of(2, 2e-6, 2)];
  const grid = { since: 0, stepMs: 10, steps: 3, resolution: "raw" } as const;
  const { series } = parse(chartJson(grid, [{ node: "n1", metric: "m", times, values, lows, highs }]));
  expect(series[0].values).toEqual([1.3333, 4e-6 / 3, 1.00001]);
});

test.each([
  [MINUTE, 360, 10_000],
  [HOUR + 200, 360, 10_000],
  [6 * HOUR, 360, MINUTE],
  [DAY, 2000, 5 * MINUTE],
  [7 * DAY, 360, 30 * MINUTE],
  [30 * DAY, 2000, HOUR],
  [30 * DAY, 360, 2 * HOUR],
  [3650 * DAY, 360, 11 * DAY],
])("a chart of %i ms in %i points has steps of %i ms", (spanMs, points, stepMs) => {
  expect(chartStep(spanMs, points, 10_000)).toBe(stepMs);
});
