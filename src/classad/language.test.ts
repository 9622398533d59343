import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { InputError } from "../base/errors.ts";
import {
  adFromObject,
  ClassAdSyntaxError,
  compileExpression,
  ErrorValue,
  formatValue,
  parseClassAd,
  toJson,
  truthOf,
} from "./index.ts";

const SEEDED = { seed: 1, numRuns: 500 };
const evaluate = (text: string) => compileExpression(text).evaluate();

test.each([
  ["{010, 0x1F, 0}", "{ 8, 31, 0 }"],
  ["9007199254740992 + 1", "9007199254740993"],
  ["9007199254740993 - 2 is 9007199254740991", "true"],
  ["9007199254740993 > 9007199254740992", "true"],
  ["9223372036854775807 + 1", "-9223372036854775808"],
  ["{-1 >>> 1, 1 << 40, pow(3, 39)}", "{ 9223372036854775807, 1099511627776, 4052555153018976267 }"],
  ['{int(1e30), int("9223372036854775807"), 1e308 * 10}', "{ error, 9223372036854775807, error }"],
  ["{real(-1 / 2), 2.0, 0.1}", "{ 0.0, 2.0, 0.1 }"],
  ["\ufeff1 /* one */ +\r\n2 // two", "3"],
  [String.raw`"\303\251\033[2J"`, String.raw`"é\033[2J"`],
  ["[a = 1; b = [a = 2; c = parent.a; d = self.a]].b['c' ?: \"d\"]", "2"],
  ["{[a = 1], [a = 2], 3}.a", "{ 1, 2, error }"],
  ["[ 'a b' = x+1; 'true' = {} ]", "[ 'a b' = x + 1; 'true' = {  } ]"],
  ["[a = b+1; c = unparse(a)].c", '"b + 1"'],
  ["[a = b + c + other.d; b = 1; r = unresolved(a)].r", '"c,other.d"'],
  ['{eval("1 + 2"), eval("1 +")}', "{ 3, error }"],
  ["evalInEachContext(a > 1, {[a = 1], [a = 2]})", "{ false, true }"],
  ["[big = a > 1; n = countMatches(big, {[a = 1], [a = 2]})].n", "1"],
  ['absTime("2020-03-04T05:06:07+01:00") + relTime("1d 2h")', 'absTime("2020-03-05T07:06:07+01:00")'],
  ["absTime(100, 0) - absTime(0, 3600)", 'relTime("01:40")'],
  ['formatTime(absTime(86400, 3600), "%c %j %V %z")', '"Fri Jan  2 01:00:00 1970 002 01 +0100"'],
  ["{splitTime(absTime(86400, 0)).day, getHours(relTime(90061)), absTime(1e18)}", "{ 2, 1, error }"],
  ['{random(1), isReal(random()), random(0), random("a")}', "{ 0, true, error, error }"],
  ['split("a,,b c")', '{ "a", "", "b", "c" }'],
  ['argsToList(listToArgs({"a b", "", "it\'s"}))', '{ "a b", "", "it\'s" }'],
  ['mergeEnvironment(envV1ToV2("A=1;B=2"), "A=\'x y\'")', "\"A=x' 'y B=2\""],
  ['{regexp("(?i)^[[:alpha:]]+$", "Ab\\n"), regexp("a++a", "aa"), regexp("(?R)", "")}', "{ true, false, error }"],
  ['{regexp("a b # c", "ab", "x"), regexp("\\\\Qa.\\\\E", "ab")}', "{ true, false }"],
  ["{constructor, toString(), __proto__}", "{ undefined, error, undefined }"],
])("%s is %s", (text, expected) => {
  expect(formatValue(evaluate(text))).toBe(expected);
});

test("the clock is the caller's", () => {
  expect(compileExpression("time()").evaluate(undefined, undefined, { now: () => 5900 })).toBe(5);
});

test("JSON keeps numbers that a reader would damage as text", () => {
  expect(toJson(evaluate('{1 << 62, real("INF")}')).value).toEqual([
    { type: "integer", value: "4611686018427387904" },
    { type: "real", value: "INF" },
  ]);
});

test("integer arithmetic is exact to 64 bits", () => {
  const operand = fc.oneof(
    fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n),
    fc.maxSafeInteger().map(BigInt),
    fc.bigInt(-9n, 9n),
  );
  const property = fc.property(operand, operand, (a, b) => {
    fc.pre(b !== 0n);
    for (const [operator, exact] of Object.entries({ "+": a + b, "-": a - b, "*": a * b, "/": a / b, "%": a % b })) {
      expect(formatValue(evaluate(`${a} ${operator} ${b}`))).toBe(String(BigInt.asIntN(64, exact)));
    }
  });
  fc.assert(property, SEEDED);
});

test("a printed string parses back to itself", () => {
  const strings = fc.string({ unit: "binary" }).filter((text) => !text.includes("\0"));
  fc.assert(
    fc.property(strings, (text) => evaluate(formatValue(text)) === text),
    SEEDED,
  );
});

test("patterns match what JavaScript's match, where the dialects agree", () => {
  const atom = fc.constantFrom("a", "b", ".", "[^a]", "\\w", "(a|ab)", "(?:b+a)", "((?:a|b){2})", "(a*b)");
  const piece = fc.oneof(
    fc.tuple(atom, fc.constantFrom("", "*", "+", "?", "*?", "{1,2}", "{2,}?")).map((parts) => parts.join("")),
    fc.constantFrom("^", "$", "|", "\\b", "(?=a)", "(?!b)", "(?<=ab)", "(?<!a)"),
  );
  const expression = compileExpression('replace(pattern, text, "<\\\\0>")');
  const texts = fc.string({ unit: fc.constantFrom("a", "b", "-"), maxLength: 8 });
  const property = fc.property(fc.array(piece, { maxLength: 5 }), texts, (pieces, text) => {
    const pattern = pieces.join("");
    expect(expression.evaluate(adFromObject({ pattern, text }))).toBe(text.replace(new RegExp(pattern), "<$&>"));
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

describe("plain data", () => {
  const readings = adFromObject({
    load: 3,
    memory: { used: 1, total: 4, gone: null },
    filesystem: { "/Data": { full: true }, "/data": { full: false } },
    tags: ["a", "b"],
  });

  test.each([
    ["MEMORY.Used / memory.total", "0.25"],
    ['{filesystem["/data"].full, filesystem["/Data"].full}', "{ false, true }"],
    [
      '{memory.gone, memory.load, filesystem["/x"].full, constructor}',
      "{ undefined, undefined, undefined, undefined }",
    ],
    ['member("B", tags)', "true"],
    ["memory", "[ used = 1.0; total = 4.0; gone = undefined ]"],
  ])("%s is %s", (text, expected) => {
    expect(formatValue(compileExpression(text).evaluate(readings))).toBe(expected);
  });
});

test("an expression lists what it reads and the functions that do not exist", () => {
  const expression = compileExpression('Memory.used > MAX({fs["/tmp"].used, fs[name].x}) && Sise([a = b; c = a].c)');
  expect(expression.references).toEqual([["Memory", "used"], ["fs", "/tmp", "used"], ["fs"], ["name"], ["b"]]);
  expect(expression.unknownFunctions).toEqual(["Sise"]);
});

test("values as conditions", () => {
  const truths = ["2", "0.0", "x", '"true"'].map((text) => truthOf(evaluate(text)));
  expect(truths).toEqual([true, false, "undefined", "error"]);
});

test.each([
  ["1 +\r\n  * 2", "line 2, column 3: expected a value, found `*`"],
  ["a = 1", "line 1, column 3: expected an operator or the end of the text, found `=` (to compare, write ==)"],
  ['x == "abc', 'line 1, column 6: this " is never closed'],
  ["x > 4GB", "line 1, column 5: `4GB` is not a number; numbers take no unit"],
  ["09", "line 1, column 1: `09` starts with 0, so it must be octal"],
  ["9223372036854775808", "line 1, column 1: `9223372036854775808` does not fit in 64 bits"],
  ["“a”", "line 1, column 1: unexpected character U+201C"],
])("%j is refused with its place and cause", (text, message) => {
  expect(() => compileExpression(text)).toThrow(message);
  expect(() => compileExpression(text)).toThrow(InputError);
});

describe("limits", () => {
  test.each(["(", "{", "[a=", "-", "f(", "a.", "a[", "a?b:", "a?:"])("nesting by %s is refused", (opening) => {
    expect(() => compileExpression(opening.repeat(50_000))).toThrow("nested more than 256 deep");
  });

  test("a text that is too long is refused", () => {
    expect(() => parseClassAd(`[${" ".repeat(1_000_000)}]`)).toThrow(ClassAdSyntaxError);
  });

  test("a long chain is not nesting", () => {
    expect(evaluate(Array(50_000).fill("1").join("+"))).toBe(50_000);
  });

  /** An ad in which each attribute is made from the one before. */
  function ladder(first: string, step: (previous: string) => string, rungs = 80): string {
    const rest = Array.from({ length: rungs }, (_, rung) => `a${rung + 1} = ${step(`a${rung}`)}`);
    return `[a0 = ${first}; ${rest.join("; ")}].a${rungs}`;
  }

  test.each([
    ["a circle", "isError([a = b; b = a].a)", /circle/],
    ["a circle through eval", '[a = "eval(a)"; b = eval(a)].b', /circle/],
    ["doubling references", ladder("1", (a) => `${a} + ${a}`), /steps/],
    ["doubling lists", ladder("1", (a) => `{${a}, ${a}}`), /steps/],
    ["growing strings", ladder('"aa"', (a) => `replaceAll("a", ${a}, "aaaaaaaa")`), /steps|grows/],
    ["a long separator", `join("${"x".repeat(100_000)}", {${Array(10_000).fill(1)}})`, /steps/],
    ["many copies of an ad", `[a = "${"x".repeat(100_000)}"; b = {${Array(10_000).fill("self")}}].b`, /steps/],
    ["a catastrophic pattern", `regexp("^(a+)+$", "${"a".repeat(60)}!", "i")`, /steps/],
    ["a long pattern", `regexp("${"a".repeat(10_001)}", "a")`, /pattern/],
    ["nesting within references", ladder("1", (a) => "!".repeat(250) + a, 390), /too deeply/],
    ["a list deepened by references", ladder("1", (a) => "{".repeat(100) + a + "}".repeat(100), 5), /list/],
  ])("%s ends the evaluation", (_, text, limit) => {
    const value = evaluate(text);
    expect(value instanceof ErrorValue && value.limit).toMatch(limit);
  });
});
