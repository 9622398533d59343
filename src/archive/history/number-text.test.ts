import fc from "fast-check";
import { expect, test } from "vitest";
import { LONGEST_NUMBER, putNumber } from "./number-text.ts";

test("every finite number is written as JSON.stringify writes it", () => {
  const decimals = fc.tuple(fc.maxSafeInteger(), fc.nat(15), fc.nat(6)).map(([digits, cut, places]) => {
    return Math.trunc(digits / 10 ** cut) / 10 ** places;
  });
  const edges = fc.constantFrom(0, -0, 0.0001, 0.99995, 0.99999, 9.9999, 2 ** 31 - 1, 2 ** 31, 2 ** 32 + 0.5, 1e21);
  const numbers = fc.oneof(fc.double({ noNaN: true, noDefaultInfinity: true }), decimals, edges);
  const bytes = Buffer.alloc(1 + LONGEST_NUMBER);
  const agrees = fc.property(numbers, (value) => {
    const expected = Object.is(value, -0) ? "-0" : JSON.stringify(value);
    expect(bytes.toString("latin1", 1, putNumber(bytes, 1, value))).toBe(expected);
  });
  fc.assert(agrees, { seed: 1, numRuns: 10_000 });
});
