import fc from "fast-check";
import { expect, test } from "vitest";
import { systemClock } from "../base/clock.ts";
import { Random } from "../base/random.ts";
import { AdTable } from "./ad-table.ts";
import { aspectsOf } from "./dependence.ts";
import { compileExpression, formatValue, parseClassAd, truthOf } from "./index.ts";
import { Budget } from "./limits.ts";
import { ExpressionTooCostly, Formula, Pairing } from "./pairing.ts";
import { patternFor } from "./regex/pattern.ts";
import { allRows, lastRowIn, rowSetOf, rowsIn } from "./row-set.ts";

const VALUES = {
  Cpus: ["1", "8", "8.0", '"8"', "-1", undefined],
  Tags: ['{"mpi", "gpu"}', '{"MPI"}', "{}", '{"rare"}', undefined],
  Mixed: ['{"mpi"}', '"mpi"', "{1, 2}", '{"a", Cpus}', undefined],
  Fits: ["other.Need <= Cpus", 'member("gpu", Tags)', "other.Linked", "true", "Fits", undefined],
};
const JOB = parseClassAd('[Need = 4; Word = "gpu"; Linked = other.Cpus > 1]');

const random = new Random(7);
const texts = Array.from({ length: 600 }, (_, number) => {
  const given = Object.entries(VALUES).flatMap(([name, values]) => {
    const value = random.pick(values);
    return value === undefined ? [] : `${name} = ${value}`;
  });
  return `[${[`Number = ${number}`, ...given].join("; ")}]`;
});
const parsed = texts.map(parseClassAd);

function tableOf(some: readonly string[]) {
  const table = new AdTable();
  for (const text of some) table.addText(text);
  return table;
}

function select(table: AdTable, source: string, my = JOB) {
  const expression = compileExpression(source);
  let asked = 0;
  const holds = (ad) => {
    asked++;
    return truthOf(expression.evaluate(my, ad)) === true;
  };
  const rows = table.select([{ aspects: aspectsOf(expression.syntax, my, "my"), holds }], my).map(({ row }) => row);
  return { rows, asked };
}

test.each([
  "other.Cpus >= Need",
  "other.cpus is 8",
  'member("MPI", other.Tags)',
  '!member("rare", target.TAGS) && size(other.Tags) == 1',
  'isUndefined(member("none", other.Tags))',
  "member(Word, other.Tags)",
  'member("mpi", other.Mixed) || member(8, other.Mixed)',
  "Linked",
  "other.Number % 7 == 0",
  'other["Cpus"] == 1',
  'eval("other.Cpus") == 1',
  "[a = other.Cpus].a == 1",
  "other.Missing ?: true",
  "other.other.Need == 4",
  "other.self.Cpus == 1",
])("a table selects the ads of which %s is true one by one", (source) => {
  const expression = compileExpression(source);
  const wanted = parsed.flatMap((ad, row) => (truthOf(expression.evaluate(JOB, ad)) === true ? row : []));
  expect(wanted.length).toBeGreaterThan(0);
  expect(select(tableOf(texts), source).rows).toEqual(wanted);

  const pairing = new Pairing(JOB, systemClock);
  const formula = new Formula(expression.syntax);
  const quick = tableOf(texts).ads.map((ad) => formatValue(pairing.evaluate(formula, ad)));
  expect(quick).toEqual(parsed.map((ad) => formatValue(expression.evaluate(JOB, ad))));
});

test("what the ads' own expressions read counts too", () => {
  const plain = texts.filter((text) => !text.includes("Linked") && !text.includes("= Fits"));
  for (const some of [texts, [...plain, ...plain, ...plain]]) {
    const expression = compileExpression("other.Fits");
    const wanted = some.flatMap((text, row) => (expression.evaluate(JOB, parseClassAd(text)) === true ? row : []));
    expect(select(tableOf(some), "other.Fits").rows).toEqual(wanted);
  }
});

test("alike ads are asked once, unless chance has a part", () => {
  const table = tableOf(texts);
  expect(select(table, "other.Cpus >= Need").asked).toBe(VALUES.Cpus.length);
  expect(select(table, 'member("gpu", other.Tags)').asked).toBe(3);
  expect(select(table, "random(2) == 0").asked).toBe(texts.length);
});

test("a changed value is seen", () => {
  const table = tableOf(texts);
  expect(select(table, "other.Cpus == 99").rows).toEqual([]);
  table.set(table.ads[41], "CPUS", 99);
  expect(select(table, "other.Cpus == 99").rows).toEqual([41]);
});

test("an attribute called other hides the other ad", () => {
  const my = parseClassAd("[other = [Cpus = 5]]");
  const formula = new Formula(compileExpression("other.Cpus").syntax);
  expect(new Pairing(my, systemClock).evaluate(formula, parseClassAd("[Cpus = 1]"))).toBe(5);
});

test("evaluations that each stay within the limit cannot go on for ever together", () => {
  const pairing = new Pairing(JOB, systemClock);
  const formula = new Formula(compileExpression(`regexp("(a+)+$", "${"a".repeat(16)}b")`).syntax);
  expect(pairing.evaluate(formula, JOB)).toBe(false);
  expect(() => parsed.map((ad) => pairing.evaluate(formula, ad))).toThrow(ExpressionTooCostly);
});

test("a set gives its rows back", () => {
  const rows = fc.uniqueArray(fc.nat(300), { minLength: 1 }).map((some) => some.sort((a, b) => a - b));
  fc.assert(
    fc.property(rows, (some) => {
      expect(rowsIn(rowSetOf(some, 301) & allRows(301))).toEqual(some);
      expect(lastRowIn(rowSetOf(some, 301))).toBe(some.at(-1));
    }),
    { seed: 1 },
  );
});

test("JavaScript's RegExp gives the answers of the backtracking matcher", () => {
  const pieces = ["a", "B", ".", "\\n", "\\w", "[^a]", "\\s", "\\xe9", "^", "$", "\\b", "\\B", "\\z", "|"];
  const piece = fc.constantFrom(...pieces, "a*", ".+?", "b{1,2}", "(a|b)", "(?:ab|)", "\\d?");
  const source = fc.array(piece, { maxLength: 5 }).map((parts) => parts.join(""));
  const text = fc.string({ unit: fc.constantFrom("a", "b", "A", "1", " ", "\n", "\r", "\xe9", "\xa0"), maxLength: 6 });
  fc.assert(
    fc.property(source, fc.constantFrom("", "i", "s", "m"), text, (written, options, subject) => {
      const pattern = patternFor(written, options, new Budget());
      expect(pattern.test(subject, new Budget())).toBe(pattern.find(subject, 0, new Budget()) !== undefined);
    }),
    { seed: 1, numRuns: 3000 },
  );
});
