import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { fileNameMatcher } from "./file-pattern.ts";

test("it agrees with bash", () => {
  const piece = fc.constantFrom("a", "b", "-", "*", "*", "?", "[ab]", "[!a]", "[a-c]", "[a-]", "[]a]");
  const pattern = fc.array(piece, { minLength: 1, maxLength: 4 }).map((pieces) => pieces.join(""));
  const cases = fc.sample(fc.tuple(pattern, fc.stringMatching(/^[abc\]-]{1,4}$/)), { seed: 3, numRuns: 1000 });
  const script = "while read -r pattern name; do [[ $name == $pattern ]] && echo true || echo false; done";
  const input = cases.map((words) => `${words.join(" ")}\n`).join("");
  const answers = execFileSync("bash", ["--norc", "-c", script], {
    input,
    encoding: "utf8",
    env: { LC_ALL: "C" },
  }).split("\n");
  expect(answers).toContain("true");
  expect(cases.filter(([text, name], at) => String(fileNameMatcher(text)(name)) !== answers[at])).toEqual([]);
});

test.each([
  ["*", ".profile", false],
  [".*", ".profile", true],
  ["a[1", "a[1", true],
  ["?.txt", "𝄞.txt", true],
  [`${"*a".repeat(100)}b`, "a".repeat(255), false],
])("%s against %s is %s", (pattern, name, matches) => {
  expect(fileNameMatcher(pattern)(name)).toBe(matches);
});
