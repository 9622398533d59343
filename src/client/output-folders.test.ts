import { expect, test } from "vitest";
import { outputFolders } from "./output-folders.ts";

test.each([
  ["plain names", "mesh|top-1|T 0.5|größe", "mesh|top-1|T 0.5|größe"],
  ["paths and options", "..|../up|/etc|-rf|a\nb", "_.|_._up|_etc|_rf|a_b"],
  ["names that are alike", "run|RUN|a/b|a_b|other", "run.j0|RUN.j1|a_b.j2|a_b.j3|other"],
  ["two forms of an accent", "\u00e9|e\u0301", "\u00e9.j0|e\u0301.j1"],
  ["none, and a long one", `|${"🐑".repeat(100)}`, `j0|${"🐑".repeat(55)}.j1`],
])("%s", (_, names, folders) => {
  const jobs = names.split("|").map((name, index) => ({ id: `j${index}`, name }));
  expect([...outputFolders(jobs).values()]).toEqual(folders.split("|"));
});
