import { createHash } from "node:crypto";
import { readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { scratchDir } from "../../test/support/scratch.ts";
import { saveOutput } from "./save-output.ts";

function save(dir: string, path: string, recorded: string, arriving: () => AsyncIterable<Buffer> = sent(recorded)) {
  const sha256 = createHash("sha256").update(recorded).digest("hex");
  return saveOutput(dir, { path, bytes: recorded.length, sha256, executable: true }, arriving, () => {});
}

const sent = (text: string) => () => Readable.from([Buffer.from(text)]);
const read = (...path: string[]): string => readFileSync(join(...path), "utf8");

test("makes the folders, and keeps the right to execute", async () => {
  const dir = join(scratchDir(), "new");
  const { path } = await save(dir, "a/b/run", "text");
  expect([path, read(path), statSync(path).mode & 0o100]).toEqual([join(dir, "a/b/run"), "text", 0o100]);
});

test.each(["texT", "tex", "text and more"])("%j in place of the content leaves the old file alone", async (arrived) => {
  const dir = scratchDir({ out: "old" });
  await expect(save(dir, "out", "text", sent(arrived))).rejects.toThrow("out has arrived damaged");
  expect([readdirSync(dir), read(dir, "out")]).toEqual([["out"], "old"]);
});

test("other content is moved aside, and the same is not fetched again", async () => {
  const dir = scratchDir({ out: "first" });
  expect((await save(dir, "out", "second")).movedAside).toBe(join(dir, "out.~1~"));
  await save(dir, "out", "third");
  await save(dir, "out", "third", () => expect.unreachable());
  expect(readdirSync(dir).map((name) => read(dir, name))).toEqual(["third", "first", "second"]);
});

test("nothing is written outside the folder", async () => {
  const outside = scratchDir({ file: "mine" });
  const dir = scratchDir();
  symlinkSync(outside, join(dir, "folder"));
  symlinkSync(join(outside, "file"), join(dir, "link"));
  await expect(save(dir, "../file", "text")).rejects.toThrow("would lead out of");
  await expect(save(dir, join(outside, "file"), "text")).rejects.toThrow("would lead out of");
  await expect(save(dir, "folder/file", "text")).rejects.toThrow("is in the way");
  await save(dir, "link", "text");
  expect([readdirSync(outside), read(outside, "file"), read(dir, "link")]).toEqual([["file"], "mine", "text"]);
});
