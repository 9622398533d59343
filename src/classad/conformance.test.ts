// The answers in fixtures/cases.jsonl come from HTCondor 25.7.2.

import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { ClassAdSyntaxError, compileExpression, type JsonValue, parseClassAd, toJson, unparse } from "./index.ts";

interface Case {
  group: string;
  expr: string;
  my?: string;
  other?: string;
  type: JsonValue["type"] | "syntax_error";
  value: JsonValue["value"];
}

const cases: Case[] = readFileSync(new URL("fixtures/cases.jsonl", import.meta.url), "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));

function answer(expr: string, { my, other }: Case) {
  try {
    const [myAd, otherAd] = [my, other].map((ad) => (ad === undefined ? undefined : parseClassAd(ad)));
    return toJson(compileExpression(expr).evaluate(myAd, otherAd));
  } catch (error) {
    if (error instanceof ClassAdSyntaxError) return { type: "syntax_error", value: null };
    throw error;
  }
}

test("every case is read", () => {
  expect(cases).toHaveLength(1004);
});

test.each([...new Set(cases.map(({ group }) => group))])("%s agrees with HTCondor", (group) => {
  for (const each of cases.filter((candidate) => candidate.group === group)) {
    expect.soft(answer(each.expr, each), each.expr).toEqual({ type: each.type, value: each.value });
  }
});

test("an unparsed expression means the same", () => {
  for (const each of cases.filter(({ type }) => type !== "syntax_error")) {
    const text = unparse(compileExpression(each.expr).syntax);
    expect.soft(answer(text, each), text).toEqual(answer(each.expr, each));
  }
});
