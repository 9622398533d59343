// The test of a local disk: write, fsync, read back and compare, past the page cache where the file system allows.

import { randomFillSync, randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import { codeOf } from "../../../base/errors.ts";
import { formatSize } from "../../../base/units.ts";
import type { Measurement } from "../../../contracts/selftest.ts";

export interface DiskTest {
  /** Default: the first of the usual ones that is on a local disk. */
  readonly folder: string | undefined;
  readonly bytes: number;
  readonly durationMs: number;
}

const USUAL_FOLDERS = ["/tmp", "/var/tmp"];
/** By the number that statfs gives. */
const LOCAL_FILE_SYSTEMS: ReadonlyMap<number, string> = new Map([
  [0xef53, "ext"],
  [0x58465342, "xfs"],
  [0x9123683e, "btrfs"],
  [0x2fc12fc1, "zfs"],
  [0xf2f52010, "f2fs"],
]);
const BLOCK = 1 << 20;
const PAGE = 4096;
const LEAST_ROUNDS = 3;
const MOST_ROUNDS = 8;
const TIMES_THE_FILE_FREE = 4;

export function testDisk(test: DiskTest): Omit<Measurement, "name"> {
  const folder = test.folder ?? USUAL_FOLDERS.find(isOnLocalDisk);
  if (folder === undefined) {
    return { setup: "", figures: [], skipped: `neither ${USUAL_FOLDERS.join(" nor ")} is on a local disk` };
  }
  const blocks = Math.ceil(test.bytes / BLOCK);
  const { type, bavail, bsize } = fs.statfsSync(folder);
  const [free, needed] = [bavail * bsize, TIMES_THE_FILE_FREE * blocks * BLOCK];
  if (free < needed) throw new Error(`${folder} has ${formatSize(free)} free (limit ${formatSize(needed)})`);

  const { file, direct } = openNameless(folder);
  try {
    const { write, read } = measure(file, blocks, test.durationMs, folder);
    const figures = [{ name: "write", value: write, unit: "MB/s" }];
    // Otherwise it is the speed of memory.
    if (direct) figures.push({ name: "read", value: read, unit: "MB/s" });
    const fileSystem = LOCAL_FILE_SYSTEMS.get(type) ?? `type ${type.toString(16)}`;
    return { setup: `${formatSize(blocks * BLOCK)} in ${folder} (${fileSystem})`, figures };
  } finally {
    fs.closeSync(file);
  }
}

function isOnLocalDisk(folder: string): boolean {
  return fs.existsSync(folder) && LOCAL_FILE_SYSTEMS.has(fs.statfsSync(folder).type);
}

/** The name is removed before anything is written, so that even `kill -9` leaves no data behind. */
function openNameless(folder: string): { file: number; direct: boolean } {
  const path = join(folder, `.drover-selftest-${randomUUID()}`);
  const buffered = fs.openSync(path, "wx+", 0o600);
  try {
    const file = fs.openSync(path, fs.constants.O_RDWR | fs.constants.O_DIRECT | fs.constants.O_NOFOLLOW);
    fs.closeSync(buffered);
    return { file, direct: true };
  } catch {
    return { file: buffered, direct: false };
  } finally {
    fs.unlinkSync(path);
  }
}

function measure(file: number, blocks: number, durationMs: number, folder: string): { write: number; read: number } {
  const written = randomFillSync(alignedBlock(file));
  const found = alignedBlock(file);
  const best = { write: 0, read: 0 };
  const rateSince = (start: number): number => (blocks * BLOCK) / 1000 / (performance.now() - start);
  const until = performance.now() + durationMs;
  for (let round = 0; round < LEAST_ROUNDS || (round < MOST_ROUNDS && performance.now() < until); round++) {
    const writing = performance.now();
    for (let block = 0; block < blocks; block++) {
      fs.writeSync(file, stamp(written, round, block), 0, BLOCK, block * BLOCK);
    }
    fs.fsyncSync(file);
    best.write = Math.max(best.write, rateSince(writing));

    const reading = performance.now();
    for (let block = 0; block < blocks; block++) {
      const length = fs.readSync(file, found, 0, BLOCK, block * BLOCK);
      if (length !== BLOCK || !found.equals(stamp(written, round, block))) {
        throw new Error(`block ${block} of a file in ${folder} did not read back as it was written`);
      }
    }
    best.read = Math.max(best.read, rateSince(reading));
  }
  return best;
}

/** Makes each page of each round unlike any other, so that a lost or misplaced write shows. */
function stamp(data: Buffer, round: number, block: number): Buffer {
  for (let at = 0; at < BLOCK; at += PAGE) data.writeUInt32LE(block * MOST_ROUNDS + round, at);
  return data;
}

/** Direct I/O wants aligned memory, and Node does not tell where a buffer lies. The kernel does, by refusing. */
function alignedBlock(file: number): Buffer {
  const room = Buffer.alloc(BLOCK + PAGE);
  for (let offset = 0; ; offset += 8) {
    try {
      const block = room.subarray(offset, offset + BLOCK);
      fs.writeSync(file, block, 0, BLOCK, 0);
      return block;
    } catch (error) {
      if (codeOf(error) !== "EINVAL" || offset === PAGE) throw error;
    }
  }
}
