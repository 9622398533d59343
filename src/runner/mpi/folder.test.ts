import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchDir } from "../../../test/support/scratch.ts";
import { checkSize, mergeInto } from "./folder.ts";

function merge(folder: string, arrivals: Record<string, string>, unchangedBeforeMs: number) {
  const merged = { files: 0, renamed: [] };
  mergeInto(folder, scratchDir(arrivals), { host: "n2", unchangedBeforeMs }, merged);
  return merged;
}

test("what two hosts wrote under one name is kept twice, unless it is the same", () => {
  const folder = scratchDir({ "out/log": "one", "out/log.n2": "older", same: "s" });
  const merged = merge(folder, { "out/log": "two", same: "s", "new/a": "a", "new/b": "b" }, 0);
  expect(merged).toEqual({ files: 3, renamed: ["out/log.n2.2"] });
  const texts = ["out/log", "out/log.n2", "out/log.n2.2", "new/b"].map((name) =>
    readFileSync(join(folder, name), "utf8"),
  );
  expect(texts).toEqual(["one", "older", "two", "b"]);
});

test("an input that only the other host changed is replaced", () => {
  const folder = scratchDir({ state: "before" });
  expect(merge(folder, { state: "after" }, Number.POSITIVE_INFINITY)).toEqual({ files: 1, renamed: [] });
  expect(readFileSync(join(folder, "state"), "utf8")).toBe("after");
});

test("nothing is written through a link", () => {
  const [folder, elsewhere] = [scratchDir(), scratchDir()];
  symlinkSync(elsewhere, join(folder, "out"));
  expect(merge(folder, { "out/a": "a" }, Number.POSITIVE_INFINITY).renamed).toEqual(["out.n2"]);
  expect(readdirSync(elsewhere)).toEqual([]);
});

test("a folder past either limit is not copied", () => {
  const folder = scratchDir({ a: "12345", "b/c": "12345" });
  expect(() => checkSize(folder, { files: 3, bytes: 10 })).not.toThrow();
  expect(() => checkSize(folder, { files: 2, bytes: 10 })).toThrow("more than 2 files");
  expect(() => checkSize(folder, { files: 3, bytes: 9 })).toThrow("is not shared");
});
