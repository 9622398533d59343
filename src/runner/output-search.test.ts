import { execFileSync } from "node:child_process";
import { realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchDir } from "../../test/support/scratch.ts";
import { findOutputs } from "./output-search.ts";

const folderWith = (...paths: string[]) =>
  realpathSync(scratchDir(Object.fromEntries(paths.map((path) => [path, ""]))));

function find(folder: string, patterns: string[], limit?: number) {
  const { files, warnings } = findOutputs(folder, patterns, limit);
  return { paths: [...files.keys()], warnings };
}

test.each([
  [["*.dat"], ["a.dat", "b[1].dat"]],
  [["a.dat", "?.dat"], ["a.dat"]],
  [["b[1].dat"], ["b[1].dat"]],
  [["run[0-9]/*.log"], ["run1/x.log", "run2/y.log"]],
  [["run2"], ["run2/.state", "run2/deep/z.log", "run2/y.log"]],
  [[".*"], [".hidden.dat"]],
])("%j finds %j", (patterns, paths) => {
  const runs = ["run1/x.log", "run2/y.log", "run2/.state", "run2/deep/z.log"];
  const folder = folderWith("a.dat", "b[1].dat", ".hidden.dat", "run3", ...runs);
  expect(find(folder, patterns)).toEqual({ paths, warnings: [] });
});

test("what was not made is a warning", () => {
  expect(find(folderWith("a"), ["b", "a/c", "*.x"]).warnings).toEqual([
    "the output b was not made",
    "the output a/c was not made",
    "no output matches *.x",
  ]);
});

test("links are followed only within the folder", () => {
  const parent = folderWith("work/step9/state", "work-other/secret");
  const folder = join(parent, "work");
  const links = { latest: "step9", file: "../work-other/secret", up: "..", none: "x", "step9/round": "." };
  for (const [path, target] of Object.entries(links)) symlinkSync(target, join(folder, path));
  const { paths, warnings } = find(folder, ["*", "up/work-other/secret"]);
  expect(paths).toEqual(["latest/state", "step9/state"]);
  expect(warnings).toEqual([
    "up is left out of the output: it is a link that leads out of the job's folder",
    "the output up/work-other/secret was not made",
    "file is left out of the output: it is a link that leads out of the job's folder",
    "latest/round is left out of the output: it is a link to a folder",
    "none is left out of the output: it is a link to nothing",
    "step9/round is left out of the output: it is a link to a folder",
  ]);
});

test("pipes, and names that cannot travel, are left out", () => {
  const folder = folderWith("fine", "two\nlines");
  execFileSync("mkfifo", [join(folder, "pipe")]);
  writeFileSync(Buffer.from(`${folder}/z\xe9`, "latin1"), "");
  const { paths, warnings } = find(folder, ["*"]);
  expect(paths).toEqual(["fine"]);
  expect(warnings.map((warning) => warning.split(": ")[1])).toEqual([
    "it is not a plain file",
    "its name is too long, or has control characters",
    "its name is not UTF-8",
  ]);
});

test("beyond the limit, files named in full are kept first", () => {
  expect(find(folderWith("a", "b", "c", "result"), ["*", "result"], 2)).toEqual({
    paths: ["result", "a"],
    warnings: ["only the first 2 outputs are kept; pack many files into an archive"],
  });
});
