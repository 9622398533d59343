// Looks at a file without a child, where that cannot hang. Whatever is in doubt gives undefined, and is left to one.

import { accessSync, type BigIntStats, closeSync, constants, lstatSync, openSync, readSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Machine } from "../../../sensors/node/machine.ts";

const MAX_READ_BYTES = 1 << 16;
// Their files are answered by drivers and by other processes' memory.
const KERNEL_TYPES = ["proc", "sysfs", "cgroup", "cgroup2"];

/** Of a file that exists on a local mount, with no link on the way to it. */
export function localStatus({ root, mounts }: Machine, path: string): BigIntStats | undefined {
  if (resolve(path) !== path) return undefined;
  try {
    const { path: reached, mount, missing } = mounts.locate(path);
    if (missing || reached !== path || !mount?.local || KERNEL_TYPES.includes(mount.type)) return undefined;
    const status = lstatSync(join(root, path), { bigint: true });
    return status.isSymbolicLink() ? undefined : status;
  } catch {
    return undefined;
  }
}

const TESTS = {
  present: () => true,
  regular: (status) => status.isFile(),
  directory: (status) => status.isDirectory(),
  link: (status) => status.isSymbolicLink(),
  "block-device": (status) => status.isBlockDevice(),
  "character-device": (status) => status.isCharacterDevice(),
  pipe: (status) => status.isFIFO(),
  socket: (status) => status.isSocket(),
  readable: (_, file) => permits(file, constants.R_OK),
  writable: (_, file) => permits(file, constants.W_OK),
  executable: (_, file) => permits(file, constants.X_OK),
  "non-empty": ({ size }) => size > 0n,
  sticky: ({ mode }) => (mode & 0o1000n) !== 0n,
  setuid: ({ mode }) => (mode & 0o4000n) !== 0n,
  setgid: ({ mode }) => (mode & 0o2000n) !== 0n,
  "own-user": ({ uid }) => Number(uid) === process.geteuid?.(),
  "own-group": ({ gid }) => Number(gid) === process.getegid?.(),
  unread: ({ mtimeNs, atimeNs }) => mtimeNs > atimeNs,
} satisfies Record<string, (status: BigIntStats, file: string) => boolean>;

/** As test(1) answers. */
export function hasQuality(file: string, status: BigIntStats, quality: keyof typeof TESTS): boolean {
  return TESTS[quality](status, file);
}

function permits(file: string, access: number): boolean {
  try {
    accessSync(file, access);
    return true;
  } catch {
    return false;
  }
}

/** What stat(1) prints for STAT_FORMAT, without the names of owner and group. */
export function statLine({ mode, uid, gid, dev, rdev, mtimeMs, ctimeMs }: BigIntStats): string {
  const major = (rdev >> 8n) & 0xfffn;
  const minor = (rdev & 0xffn) | ((rdev >> 12n) & 0xfff00n);
  const permissions = (mode & 0o7777n).toString(8);
  const seconds = [mtimeMs / 1000n, ctimeMs / 1000n];
  return [permissions, uid, gid, dev, major.toString(16), minor.toString(16), ...seconds, "", ""].join(":");
}

/** The text of a small regular file. */
export function readLocal(machine: Machine, path: string): string | undefined {
  const status = localStatus(machine, path);
  if (!status?.isFile() || status.size >= MAX_READ_BYTES) return undefined;
  let file: number | undefined;
  try {
    // It may have become a pipe or a link since it was looked at.
    file = openSync(join(machine.root, path), constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
    const buffer = Buffer.allocUnsafe(MAX_READ_BYTES);
    const length = readSync(file, buffer);
    return length === Number(status.size) ? buffer.toString("utf8", 0, length) : undefined;
  } catch {
    return undefined;
  } finally {
    if (file !== undefined) closeSync(file);
  }
}
