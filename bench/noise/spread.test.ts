import { expect, test } from "vitest";
import { meanWithSpread } from "./spread.ts";

test("the spread is Student's t times the standard error", () => {
  const { value, spread } = meanWithSpread([1, 2, 3, 4, 5]);
  expect(value).toBe(3);
  expect(spread).toBeCloseTo(2.776 * Math.sqrt(2.5 / 5));
});

test("one turn tells no difference", () => {
  expect(meanWithSpread([4])).toEqual({ value: 4, spread: Number.POSITIVE_INFINITY });
});
