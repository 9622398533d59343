import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { shellWords } from "./shell-words.ts";

const VARIABLES = { A: "x y", N: "12", E: "" };
const variables = new Map(Object.entries(VARIABLES));

test("whatever is split without a shell is split as Bash does it", () => {
  const atoms = [
    " ",
    " ",
    "a",
    "*",
    "#",
    "''",
    "'$A \"'",
    '"$A"',
    '"\\$\\x$"',
    "$A",
    "$E",
    "$N",
    "\\ ",
    "\\'",
    " /x$/ ",
    "{a}",
  ];
  const sums = ["$((2*$N))", "$(( (N+1)/2 - 010 % 5 ))", "$((-N/5))"];
  const line = fc.array(fc.constantFrom(...atoms, ...sums), { maxLength: 5 }).map((parts) => `x ${parts.join("")}`);
  const cases = fc.sample(line, { seed: 3, numRuns: 2000 }).filter((one) => shellWords(one, variables));
  const script = "set -f; while IFS= read -r line; do eval \"printf '<%s>' $line\"; echo; done";
  const input = `${cases.join("\n")}\n`;
  const printed = execFileSync("bash", ["--norc", "-c", script], { input, env: VARIABLES, encoding: "utf8" });
  expect(cases.length).toBeGreaterThan(1500);
  expect(cases.map((one) => `<${shellWords(one, variables)?.join("><")}>`)).toEqual(printed.trimEnd().split("\n"));
});

test.each([
  "a | b",
  "a; b",
  "a > b",
  "a $(b)",
  'a "`b`"',
  "a $B",
  "a 'b",
  "a {b,c}",
  "a ~/b",
  "a $((1/0))",
  "a $((N++))",
])("%s takes a shell", (line) => expect(shellWords(line, variables)).toBeUndefined());
