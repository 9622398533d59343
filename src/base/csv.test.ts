import { expect, test } from "vitest";
import { csvRow } from "./csv.ts";

test.each([
  ["2.4.1", "2.4.1"],
  ["n[1,3]", '"n[1,3]"'],
  ['a "b"', '"a ""b"""'],
  ["two\r\nlines", "two lines"],
  ["=1+1", "'=1+1"],
  ["+1", "'+1"],
  ["-1", "'-1"],
  ["@SUM(A1)", "'@SUM(A1)"],
  ["\t =1+1", "'=1+1"],
  ["\uff1d1+1", "'\uff1d1+1"],
  ["a;=1+1", `"a;'=1+1"`],
  ["a,=1+1", '"a,=1+1"'],
])("the cell %j is written as %s", (cell, written) => {
  expect(csvRow(["n1", cell])).toBe(`n1,${written}`);
});
