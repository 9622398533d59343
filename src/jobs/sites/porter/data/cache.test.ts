import { createHash } from "node:crypto";
import { readdirSync, readFileSync, rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { orderFor } from "../../../../../test/support/attempts.ts";
import { scratchDir } from "../../../../../test/support/scratch.ts";
import { ByteReader } from "../byte-reader.ts";
import { Cache } from "./cache.ts";
import { estimateIn } from "./start-estimate.ts";

const contentOf = (name: string) => Buffer.alloc(100, name);
const sumOf = (name: string) => createHash("sha256").update(contentOf(name)).digest("hex");
const fileOf = (path: string) => ({ path, bytes: 100, sha256: sumOf(path), executable: false });
const reading = (bytes: Buffer) => new ByteReader(Readable.from([bytes])[Symbol.asyncIterator]());

function stand(limit: number, needed: string[] = []) {
  const folder = join(scratchDir(), "cache");
  const cache = new Cache(folder, limit, () => new Set(needed.map(sumOf)));
  const put = (name: string, stays = false) => cache.put([fileOf(name)], [], stays, reading(contentOf(name)));
  const age = (name: string, hours: number) => {
    const time = new Date(Date.now() - hours * 3_600_000);
    utimesSync(join(folder, sumOf(name)), time, time);
  };
  return { cache, folder, put, age, names: () => cache.entries().map(({ name }) => name) };
}

test("the longest unused gives way, but not what is staged, needed or just offered", async () => {
  const { cache, put, age, names } = stand(500, ["needed"]);
  for (const [index, name] of ["staged", "needed", "old", "newer", "fresh"].entries()) {
    await put(name, name === "staged");
    age(name, 4 - index);
  }
  expect(cache.offer([fileOf("a")], false)).toEqual({ present: [], wanted: [sumOf("a")] });
  expect(names()).toEqual(["staged", "needed", "newer", "fresh"]);
  const three = ["a", "b", "c"].map(fileOf);
  expect(cache.offer(three, true).wanted).toEqual([]);
  expect(names()).toContain("newer");
  expect(cache.offer(three, false).wanted).toEqual([sumOf("a"), sumOf("b")]);
  expect(names()).toEqual(["staged", "needed", "fresh"]);
});

test("porters at once leave whole files, and stay within the limit", async () => {
  const { folder, put, names } = stand(200);
  await Promise.all([put("a"), put("a")]);
  expect(readFileSync(join(folder, sumOf("a")))).toEqual(contentOf("a"));
  await Promise.all([put("b"), put("c"), put("d")]);
  expect(names().length).toBeLessThanOrEqual(2);
});

test("a wrong or broken transfer leaves nothing, and a purged file is wanted again", async () => {
  const { cache, folder, put } = stand(500);
  await expect(cache.put([fileOf("a")], [], false, reading(contentOf("b")))).rejects.toThrow("wrong checksum");
  await expect(cache.put([fileOf("a")], [], false, reading(Buffer.alloc(5)))).rejects.toThrow("broke off");
  expect(readdirSync(folder)).toEqual([]);
  await put("a");
  expect(cache.offer([fileOf("a")], false)).toEqual({ present: [sumOf("a")], wanted: [] });
  rmSync(folder, { recursive: true });
  expect(cache.offer([fileOf("a")], false)).toEqual({ present: [], wanted: [sumOf("a")] });
});

test.each([
  [0, "Welcome\nsbatch: Job 7 to start at 1900000090 using 1 processors on nodes n1 in partition a\n", { seconds: 90 }],
  [0, "sbatch: Job 7 to start at 1899999999 using 1 processors\n", { seconds: 0 }],
  [0, "", null],
  [1, "allocation failure: Invalid qos specification\n", { refusal: "allocation failure: Invalid qos specification" }],
  [1, "allocation failure: Socket timed out on send/recv operation\n", null],
])("sbatch --test-only: %i %j", (status, stderr, wanted) => {
  expect(estimateIn({ kind: "exited", status, stdout: "", stderr }, orderFor({}), 1.9e12)).toEqual(wanted);
});
