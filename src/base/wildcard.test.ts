import fc from "fast-check";
import { expect, test } from "vitest";
import { matchesWildcard } from "./wildcard.ts";

test("it agrees with a regular expression", () => {
  const textOf = (...units: string[]) => fc.string({ unit: fc.constantFrom(...units), maxLength: 6 });
  const agrees = fc.property(textOf("a", ".", "*"), textOf("a", "."), (pattern, text) => {
    const expression = new RegExp(`^${pattern.replaceAll(".", "\\.").replaceAll("*", ".*")}$`);
    expect(matchesWildcard(pattern, text)).toBe(expression.test(text));
  });
  fc.assert(agrees, { seed: 1, numRuns: 2000 });
});
