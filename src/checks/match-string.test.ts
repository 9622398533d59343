import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { checkList, checksForNode, checksOnHost } from "./definitions.ts";
import { complaintAboutLines, matches, parseMatch } from "./match-string.ts";

function byBash(operator: "==" | "=~", cases: readonly (readonly [string, string])[]): boolean[] {
  const script = `while IFS= read -r pattern && IFS= read -r text; do [[ $text ${operator} $pattern ]]; echo $?; done`;
  const input = `${cases.flat().join("\n")}\n`;
  const output = execFileSync("bash", ["--norc", "-c", script], { input, env: { LC_ALL: "C" }, encoding: "utf8" });
  return output
    .trim()
    .split("\n")
    .map((status) => status === "0");
}

function generated(atoms: readonly string[]): [string, string][] {
  const joined = (parts: readonly string[], maxLength: number) =>
    fc.array(fc.constantFrom(...parts), { minLength: 1, maxLength }).map((chosen) => chosen.join(""));
  return fc.sample(fc.tuple(joined(atoms, 3), joined([..."aab1.]\\ "], 4)), { seed: 7, numRuns: 6000 });
}

test("globs match as in Bash", () => {
  const simple = ["a", "b", ".", "?", "[ab]", "[!a]", "[]a]", "[[:digit:]]", "\\.", "\\\\"];
  const cases = [
    ...generated([...simple, "*"]),
    ...generated([...simple, "@(a|b1)", "+(a|b)", "*(a)", "?(1|.)", "!(a|b)", "!(a*)", "@(a|+(b))"]),
  ];
  const expected = byBash("==", cases);
  // A leading "!" would negate the match string.
  const wrong = cases.filter(([glob, text], at) => matches(parseMatch(`?()${glob}`), text) !== expected[at]);
  expect(wrong.slice(0, 5)).toEqual([]);
  expect(expected.filter(Boolean).length).toBeGreaterThan(500);
});

test("regular expressions match as in Bash", () => {
  const atoms = [
    "a",
    "b+",
    "a+?",
    "(a|1)",
    "^",
    "$",
    ".",
    "\\.",
    "[^a]",
    "[]\\]",
    "[[:space:][:digit:]]",
    "a{2}",
    "b{,1}",
  ];
  const cases = generated([...atoms, "\\<", "\\>", "\\w", "[[:punct:]]"]);
  const expected = byBash("=~", cases);
  const wrong = cases.filter(([regex, text], at) => matches(parseMatch(`/${regex}/`), text) !== expected[at]);
  expect(wrong.slice(0, 5)).toEqual([]);
});

test.each([
  ["{n[01-10]}", "n05", true],
  ["{n[01-10]}", "n5", false],
  ["{n[1-10]}", "n5", true],
  ["{n[1-10]}", "n05", true],
  ["{n[09-01]}", "n05", true],
  ["{login,n[01-10].lab}", "n10.lab", true],
  ["!{n[01-10]}", "n05", false],
  ["!gpu*", "n05", true],
  ["*sshd", "sshd:", false],
])("%s against %s is %s", (pattern, text, expected) => {
  expect(matches(parseMatch(pattern), text)).toBe(expected);
});

test("a bad pattern is refused, and an endless one is cut short", () => {
  expect(() => parseMatch("/a(/")).toThrow("/a(/ is not a valid pattern");
  expect(() => parseMatch("/[[:digits:]]/")).toThrow("there is no class [:digits:]");
  expect(() => complaintAboutLines([parseMatch("/(a+)+b/")], ["a".repeat(80)])).toThrow("simplify the pattern");
});

test("hosts is settled by the node's name, or else on the node by its host name", () => {
  const entries = ["gpu*", "!gpu*", "*.lab.example", "!*.lab.example"].map((hosts, index) => {
    return { id: `c${index}`, check: "load", max_one: 1, hosts };
  });
  const run = (node: string, hostName: string): string[] => {
    const sent = checksForNode(checkList.parse(entries), false, node).map(({ source }) => source);
    return checksOnHost(checkList.parse(sent), hostName).map(({ id }) => id);
  };
  expect(run("gpu1", "ip-10-0-0-1.lab.example")).toEqual(["c0", "c2"]);
  expect(run("n1", "n1")).toEqual(["c1", "c3"]);
});
