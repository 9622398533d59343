// The working folder on the first host: whether it is small enough to copy, and how other hosts' files join it.
// Paths are bytes, since a job's file names need not be UTF-8.

import { closeSync, lstatSync, openSync, readdirSync, readlinkSync, readSync, renameSync, type Stats } from "node:fs";
import { DroverError } from "../../base/errors.ts";
import { formatSize } from "../../base/units.ts";

export const COPY_LIMITS = { files: 100_000, bytes: 16 * 2 ** 30 };
const BLOCK_BYTES = 1 << 20;

export interface Merged {
  files: number;
  /** The names given to files that would have replaced another host's. */
  readonly renamed: string[];
}

interface Origin {
  readonly host: string;
  /** A file here that is older than this is as it was copied, and may be replaced. */
  readonly unchangedBeforeMs: number;
}

/** Refuses as soon as a limit is passed: the folder may be somebody's whole home. */
export function checkSize(folder: string, limits = COPY_LIMITS): void {
  const waiting: Buffer[] = [Buffer.from(folder)];
  let files = 0;
  let bytes = 0;
  for (const path of waiting) {
    const status = statusOf(path);
    if (status?.isFile()) bytes += status.size;
    for (const name of status?.isDirectory() ? readdirSync(path, "buffer") : []) {
      waiting.push(within(path, name));
      files += 1;
    }
    if (files <= limits.files && bytes <= limits.bytes) continue;
    throw new DroverError(
      `${folder} is not shared, and holds more than ${limits.files} files or ${formatSize(limits.bytes)}; ` +
        "start in a shared folder, or in one that holds only what the job needs",
    );
  }
}

/** Moves what has arrived into the folder. No file that the job wrote is lost, and no link is followed. */
export function mergeInto(folder: string, arrivals: string, origin: Origin, merged: Merged): void {
  const root = Buffer.from(folder);
  const move = (from: Buffer, to: Buffer): void => {
    const here = statusOf(to);
    const arrived = lstatSync(from);
    if (arrived.isDirectory() && here?.isDirectory()) {
      for (const name of readdirSync(from, "buffer")) move(within(from, name), within(to, name));
      return;
    }
    if (here !== undefined && areAlike(from, arrived, to, here)) return;
    merged.files += countFiles(from);
    const isOutdated = here?.isFile() && arrived.isFile() && here.ctimeMs < origin.unchangedBeforeMs;
    const target = here === undefined || isOutdated ? to : freeName(to, origin.host);
    renameSync(from, target);
    if (target !== to) merged.renamed.push(target.subarray(root.length + 1).toString());
  };
  move(Buffer.from(arrivals), root);
}

function freeName(path: Buffer, host: string): Buffer {
  for (let count = 1; ; count++) {
    const name = Buffer.concat([path, Buffer.from(count === 1 ? `.${host}` : `.${host}.${count}`)]);
    if (statusOf(name) === undefined) return name;
  }
}

function countFiles(path: Buffer): number {
  if (!lstatSync(path).isDirectory()) return 1;
  return readdirSync(path, "buffer").reduce((sum, name) => sum + countFiles(within(path, name)), 0);
}

function areAlike(one: Buffer, first: Stats, other: Buffer, second: Stats): boolean {
  if (first.isSymbolicLink() && second.isSymbolicLink()) return readlinkSync(one) === readlinkSync(other);
  if (!first.isFile() || !second.isFile() || first.size !== second.size) return false;
  const [left, right] = [openSync(one, "r"), openSync(other, "r")];
  try {
    for (let at = 0; at < first.size; at += BLOCK_BYTES) {
      const length = Math.min(BLOCK_BYTES, first.size - at);
      if (!blockOf(left, at, length).equals(blockOf(right, at, length))) return false;
    }
    return true;
  } finally {
    closeSync(left);
    closeSync(right);
  }
}

function blockOf(file: number, at: number, length: number): Buffer {
  const block = Buffer.alloc(length);
  readSync(file, block, 0, length, at);
  return block;
}

function within(folder: Buffer, name: Buffer): Buffer {
  return Buffer.concat([folder, Buffer.from("/"), name]);
}

function statusOf(path: Buffer): Stats | undefined {
  return lstatSync(path, { throwIfNoEntry: false });
}
