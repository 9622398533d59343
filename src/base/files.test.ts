import { statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchDir } from "../../test/support/scratch.ts";
import { makeFolders } from "./files.ts";

test("folders are made on the way, and may be there already", () => {
  const dir = scratchDir();
  makeFolders(join(dir, "a/b/c"), 0o700);
  makeFolders(join(dir, "a/b/c/"));
  expect(["a", "a/b/c"].map((path) => statSync(join(dir, path)).mode & 0o777)).toEqual([0o700, 0o700]);
});

test.each([
  ["file", /EEXIST/],
  ["file/below", /ENOTDIR/],
])("%s is refused", (path, cause) => {
  expect(() => makeFolders(join(scratchDir({ file: "" }), path))).toThrow(cause);
});

test.runIf(process.platform === "linux")("a folder under /proc is refused, and not tried for ever", () => {
  expect(() => makeFolders("/proc/no-such/folder")).toThrow(/mkdir '\/proc\/no-such'/);
});
