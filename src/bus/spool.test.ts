import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchDir } from "../../test/support/scratch.ts";
import { silentLog } from "../base/log.ts";
import { Spool } from "./spool.ts";

const contents = (spool: Spool) => spool.entries().map((entry) => String(spool.read(entry)));

test("keeps frames over a restart, and gives events first", () => {
  const dir = scratchDir({ "000000000009.event.77.tmp": "half written" });
  const before = new Spool(dir, 1 << 20, silentLog);
  before.add(Buffer.from("s1"), "sample");
  before.add(Buffer.from("e1"), "event");
  before.remove(before.add(Buffer.from("sent"), "event"));
  const after = new Spool(dir, 1 << 20, silentLog);
  after.add(Buffer.from("e2"), "event");
  expect(contents(after)).toEqual(["e1", "e2", "s1"]);
  expect(readdirSync(dir)).toHaveLength(3);
});

test("stays within its bound by giving up old samples, and events only after those", () => {
  const dir = scratchDir();
  const spool = new Spool(dir, 3 * 4096, silentLog);
  spool.add(Buffer.from("e1"), "event");
  for (const name of ["s1", "s2", "s3", "s4"]) spool.add(Buffer.from(name), "sample");
  expect(contents(spool)).toEqual(["e1", "s3", "s4"]);
  for (const name of ["e2", "e3", "e4"]) spool.add(Buffer.from(name), "event");
  expect(contents(spool)).toEqual(["e2", "e3", "e4"]);
  expect([spool.evicted, readdirSync(dir).length]).toEqual([5, 3]);
});

test("holds a bounded amount in memory when the disk cannot be written", () => {
  const spool = new Spool(join(scratchDir({ file: "" }), "file", "spool"), 64 << 20, silentLog);
  spool.add(Buffer.from("e1"), "event");
  for (let index = 0; index < 1000; index++) spool.add(Buffer.from(`s${index}`), "sample");
  expect(contents(spool)).toHaveLength(512);
  expect([contents(spool)[0], contents(spool).at(-1)]).toEqual(["e1", "s999"]);
});
