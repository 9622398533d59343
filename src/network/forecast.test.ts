import { expect, test } from "vitest";
import { Random } from "../base/random.ts";
import { extend, published } from "./forecast.ts";

const after = (values: number[]) => published(values.reduce((series, value) => extend(series, value, 0), undefined));
const noisy = (level: number, length: number, random = new Random(1)) =>
  Array.from({ length }, () => level + 20 * (random.next() - 0.5));

test("one value is its own forecast, and has no score", () => {
  expect(after([7])).toMatchObject({ latest: 7, forecast: 7, error: null, naiveError: null, scored: 0 });
});

test("the score is of the forecasts that were published before each value came", () => {
  const values = [...noisy(100, 40), ...noisy(30, 40)];
  const meanError = (guess) =>
    values.slice(1).reduce((sum, value, index) => sum + Math.abs(guess(index) - value), 0) / 79;
  const { error, naiveError, scored } = after(values);
  expect(scored).toBe(79);
  expect(error).toBeCloseTo(meanError((index) => after(values.slice(0, index + 1)).forecast));
  expect(naiveError).toBeCloseTo(meanError((index) => values[index]));
});

test("it beats `same as last time` on noise, and ignores an outlier there", () => {
  const { error, naiveError } = after(noisy(100, 300));
  expect(error).toBeLessThan(0.85 * naiveError);
  expect(after([...noisy(100, 60), 5]).forecast).toBeGreaterThan(90);
});

test("it follows a step within a few values, and admits to being worse than `same as last time` there", () => {
  const { forecast, error, naiveError } = after([100, 104, 96, 104, 96, 104, 96, 100, 10, 10, 10]);
  expect(forecast).toBe(10);
  expect(error).toBeGreaterThan(naiveError);
});
