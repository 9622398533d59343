// The code cache only ever makes Drover faster: whatever is wrong with it, the program runs without it.

import { execFileSync } from "node:child_process";
import { chmodSync, chownSync, cpSync, mkdtempSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { describeWith, needs, REPOSITORY } from "./support/peers.ts";

// Prints whether the launcher offered V8 any cached code, and whether V8 took it.
const OBSERVER = `
  const vm = require("node:vm");
  let fate = "unused";
  vm.Script = class extends vm.Script {
    constructor(source, options) {
      super(source, options);
      if (options.cachedData) fate = this.cachedDataRejected ? "rejected" : "used";
    }
  };
  process.on("exit", () => console.log(fate));`;

let dir: string;
let cache: string;

function fateOfCache(env: NodeJS.ProcessEnv = {}, ...flags: string[]): string | undefined {
  const words = [...flags, "--require", join(dir, "observer.cjs"), join(dir, "drover.js"), "eval", "6 * 7"];
  const [answer, fate] = execFileSync(process.execPath, words, { env, encoding: "utf8" }).split("\n");
  expect(answer).toBe("42");
  return fate;
}

beforeAll(() => {
  dir = mkdtempSync(join(tmpdir(), "drover-launcher-"));
  cache = join(dir, `node-${process.versions.node}-${process.arch}.cache`);
  for (const name of ["drover.js", "package.json", "chunks"]) {
    cpSync(join(REPOSITORY, "dist", name), join(dir, name), { recursive: true });
  }
  writeFileSync(join(dir, "observer.cjs"), OBSERVER);
});

beforeEach(() => {
  rmSync(cache, { force: true });
  expect(fateOfCache({ DROVER_WRITE_CODE_CACHE: "1" })).toBe("unused");
});

afterAll(() => rmSync(dir, { recursive: true }));

test("a cache that fits is used", () => {
  expect(fateOfCache()).toBe("used");
});

test("a cache that V8 rejects does no harm", () => {
  expect(fateOfCache({}, "--no-lazy")).toBe("rejected");
});

test.each([
  ["others can write", () => chmodSync(cache, 0o664)],
  ["is cut short", () => truncateSync(cache, 5000)],
  ["is empty", () => truncateSync(cache, 0)],
  ["another build made", () => writeFileSync(cache, readFileSync(cache).fill("x", 10, 20))],
])("a cache that %s is not used", (_, spoil) => {
  spoil();
  expect(fateOfCache()).toBe("unused");
});

describeWith([needs.root()], "as root", () => {
  test("another user's cache is not used", () => {
    chownSync(cache, 65534, 65534);
    expect(fateOfCache()).toBe("unused");
  });
});
