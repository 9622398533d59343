import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  statSync,
  symlinkSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { scratchDir } from "../../../test/support/scratch.ts";
import { bundleOf, filesInBundle, filesInFolder, hashOf, MAX_BUNDLE_BYTES, MAX_FILES } from "./bundle.ts";
import { Shelf } from "./shelf.ts";

const file = (path: string, text = "x") => ({ path, executable: false, content: Buffer.from(text) });
const hashOfFolder = (dir: string) => hashOf(bundleOf(filesInFolder(dir)));

test("the hash rests on names, content and the executable bit alone", () => {
  const plain = scratchDir({ "plugin.py": "a", "lib/größe.py": "b" });
  const used = scratchDir({ "lib/größe.py": "b", "plugin.py": "a", ".git/HEAD": "x", "lib/__pycache__/b.pyc": "y" });
  utimesSync(join(used, "plugin.py"), 1, 1);
  chmodSync(join(used, "plugin.py"), 0o600);
  expect(hashOfFolder(used)).toBe(hashOfFolder(plain));
  chmodSync(join(used, "plugin.py"), 0o700);
  expect(hashOfFolder(used)).not.toBe(hashOfFolder(plain));
});

test.each<[string, (dir: string) => void, RegExp]>([
  ["a link", (dir) => symlinkSync("plugin.py", join(dir, "alias")), /alias: a plugin may hold no links/],
  ["too many bytes", (dir) => truncateSync(join(dir, "plugin.py"), MAX_BUNDLE_BYTES + 1), /plugin.py: .* 16 MiB/],
  ["a line break in a name", (dir) => writeFileSync(join(dir, "a\nb"), ""), /not printable/],
  ["a long path", (dir) => writeFileSync(join(dir, "n".repeat(201)), ""), /200 bytes/],
  [
    "too many files",
    (dir) => {
      for (let index = 0; index < MAX_FILES; index++) writeFileSync(join(dir, `f${index}`), "");
    },
    /more than 1000 files/,
  ],
])("a folder with %s is refused", (_, spoil, message) => {
  const dir = scratchDir({ "plugin.py": "" });
  spoil(dir);
  expect(() => filesInFolder(dir)).toThrow(message);
});

test.each([
  ["a path that leaves the folder", bundleOf([file("lib/../../x")]), /not a plain path/],
  ["an absolute path", bundleOf([file("/x")]), /not a plain path/],
  ["one path twice", bundleOf([file("x"), file("x")]), /listed twice/],
  ["a file that is a folder too", bundleOf([file("x"), file("x/y")]), /listed twice/],
  ["a cache", bundleOf([file(".git/config")]), /version control/],
  ["its end cut off", bundleOf([file("x", "text")]).subarray(0, -1), /does not match/],
  ["bytes after its end", Buffer.concat([bundleOf([file("x")]), Buffer.from("!")]), /does not match/],
  ["no list", Buffer.from("rubbish"), /cannot be read/],
])("a bundle with %s is refused", (_, bundle, message) => {
  expect(() => filesInBundle(bundle)).toThrow(message);
});

describe("a node's shelf", () => {
  const release = (text: string, name = "files") => {
    const bundle = bundleOf([{ ...file("bin/plugin", text), executable: true }]);
    return { name, hash: hashOf(bundle), offset: 0, last: true, base64: bundle.toString("base64") };
  };

  test("unpacks only what has the assigned hash, and notices a file that changes later", () => {
    const shelf = new Shelf(scratchDir());
    const good = release("good");
    expect(() => shelf.receive({ ...good, base64: release("other").base64 })).toThrow(/does not have the hash/);
    expect(() => shelf.receive({ ...good, offset: 10 })).toThrow(/a piece of its bundle is lost/);
    expect(() => shelf.receive({ ...good, name: "../files" })).toThrow(/malformed/);
    expect(existsSync(join(shelf.dir, "code"))).toBe(false);

    const umask = process.umask(0o077);
    try {
      shelf.receive(good);
    } finally {
      process.umask(umask);
    }
    const folder = new Shelf(shelf.dir).find(good);
    const modes = ["../..", "..", "", "bin", "bin/plugin"].map((path) => statSync(join(folder, path)).mode & 0o777);
    expect(new Set(modes)).toEqual(new Set([0o755]));
    writeFileSync(join(folder, "bin/plugin"), "changed");
    expect(shelf.find(good)).toBeUndefined();
  });

  test("keeps the assigned version and the one used before it", () => {
    const shelf = new Shelf(scratchDir());
    const versions = ["1", "2", "3"].map((text) => release(text));
    for (const [index, version] of [...versions, release("1", "gone")].entries()) {
      shelf.receive(version);
      utimesSync(shelf.find(version), index + 1, index + 1);
    }
    shelf.prune([versions[0]]);
    expect(readdirSync(join(shelf.dir, "code"))).toEqual(["files"]);
    expect(versions.map((version) => shelf.find(version) !== undefined)).toEqual([true, false, true]);
  });

  test("is not put where others can write", () => {
    const dir = join(scratchDir(), "open");
    mkdirSync(dir);
    chmodSync(dir, 0o777);
    expect(() => new Shelf(dir)).toThrow(/can be written by .*agent.plugin_dir/);
  });
});
