import fc from "fast-check";
import { expect, test } from "vitest";
import { METRIC } from "./readings.ts";

const objectOf = (key: fc.Arbitrary<string>, value: fc.Arbitrary<string>) =>
  fc.array(fc.tuple(key, value), { maxLength: 2 }).map((pairs) => `{${pairs.map(([k, v]) => `"${k}":${v}`)}}`);
const seldom = (usual: fc.Arbitrary<string>, ...odd: string[]) =>
  fc.oneof({ arbitrary: usual, weight: 4 }, fc.constantFrom(...odd));

test("the shortcut passes only what the schema would give back unchanged", () => {
  const lengths = [64, 65, 256, 257].map((length) => "k".repeat(length));
  const key = seldom(fc.constantFrom("a", "0", ""), "__proto__", "constructor", ...lengths);
  const wrong = ["null", "[]", "[1]", '"1"', "true", "1e999", "{}"];
  const values = seldom(objectOf(key, seldom(fc.constantFrom("1", "-0", "2.5e300"), ...wrong)), ...wrong);
  const part = seldom(fc.constantFrom("values", "instances"), "node", "everyMs", "other", "__proto__");
  const payload = seldom(objectOf(part, fc.oneof(values, objectOf(key, values))), ...wrong);
  let passed = 0;
  const property = fc.property(payload, (text) => {
    if (!METRIC.surelyFits(JSON.parse(text))) return;
    passed += 1;
    expect(JSON.stringify(METRIC.schema.parse(JSON.parse(text)), sorted)).toBe(
      JSON.stringify(JSON.parse(text), sorted),
    );
  });
  fc.assert(property, { seed: 1, numRuns: 5000 });
  expect(passed).toBeGreaterThan(500);
  expect(METRIC.surelyFits({ values: { a: 1 }, instances: { "/": { b: 2 } } })).toBe(true);
});

function sorted(_: string, value: unknown) {
  return typeof value === "object"
    ? Object.entries(value)
        .toSorted(([a], [b]) => a.localeCompare(b))
        .flat()
    : value;
}
