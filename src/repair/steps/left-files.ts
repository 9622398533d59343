// Removes absent users' files from a folder. Each folder is held open and reached through /proc/self/fd, so that no
// link, however late it is put there, leads out of it.

import { constants, type Stats } from "node:fs";
import { type FileHandle, lstat, open, readdir, rmdir, unlink } from "node:fs/promises";
import { codeOf } from "../../base/errors.ts";
import { plural } from "../../base/text.ts";
import { formatSize } from "../../base/units.ts";
import type { Attempt } from "./attempt.ts";

/** Gives those of the users that qualify. */
export type ChooseUsers = (uids: readonly number[]) => Promise<ReadonlySet<number>>;

interface Entry {
  /** Through its folder's descriptor. A name need not be UTF-8. */
  readonly handle: Buffer;
  readonly path: string;
  readonly status: Stats;
}

const MAX_DEPTH = 200;
const AS_FOLDER = constants.O_RDONLY | constants.O_DIRECTORY | constants.O_NOFOLLOW;
// It has gone or been replaced, or holds something that must stay.
const LEFT_AS_IT_IS = ["ENOENT", "ENOTDIR", "EISDIR", "ELOOP", "ENOTEMPTY", "EBUSY", "EPERM", "EACCES", "EROFS"];
const BLOCK_BYTES = 512;

/** An entry of the folder goes with all in it that its owner owns. What has changed since `before` stays. */
export async function removeLeftFiles(
  given: string,
  absent: ChooseUsers,
  before: number,
  attempt: Attempt,
): Promise<string[]> {
  const { path, local, mountsBelow } = attempt.site.mountAt(given);
  // On a shared file system, the files may be those of a job on another node.
  if (!local) return [`${given} is left alone: it is not on a local file system`];
  const mounts = new Set(mountsBelow);
  let [files, bytes] = [0, 0];

  const entriesOf = async (folder: FileHandle, folderPath: string): Promise<Entry[]> => {
    const prefix = `/proc/self/fd/${folder.fd}/`;
    const { dev } = await folder.stat();
    const entries: Entry[] = [];
    for (const name of await readdir(prefix, { encoding: "buffer" })) {
      attempt.timeLeft();
      const entry = { handle: Buffer.concat([Buffer.from(prefix), name]), path: `${folderPath}/${name}` };
      const status = mounts.has(entry.path) ? undefined : await ifPossible(lstat(entry.handle));
      // On an overlay, a file has the device of its layer.
      const sameDevice = status?.dev === dev || !status?.isDirectory();
      if (status && sameDevice && status.ctimeMs <= before) entries.push({ ...entry, status });
    }
    return entries;
  };

  const remove = async ({ handle, path, status }: Entry, depth: number): Promise<void> => {
    attempt.timeLeft();
    // It may have been listed minutes ago, and a new job may have taken it up since.
    if (!isUnchanged(status, await ifPossible(lstat(handle)))) return;
    if (status.isDirectory() && depth < MAX_DEPTH) {
      await inFolder(handle, async (folder) => {
        const opened = await folder.stat();
        if (opened.ino !== status.ino || opened.dev !== status.dev) return;
        for (const entry of await entriesOf(folder, path)) {
          if (entry.status.uid === status.uid) await remove(entry, depth + 1);
        }
      });
    }
    const removal = status.isDirectory() ? rmdir(handle) : unlink(handle);
    if (!(await ifPossible(removal.then(() => true)))) return;
    files++;
    bytes += status.blocks * BLOCK_BYTES;
  };

  await inFolder(path, async (folder) => {
    const entries = await entriesOf(folder, path);
    const users = await absent(entries.map(({ status }) => status.uid));
    for (const entry of entries) {
      if (users.has(entry.status.uid)) await remove(entry, 0);
    }
  });
  return files > 0 ? [`removed ${plural(files, "file")} (${formatSize(bytes)}) from ${given}`] : [];
}

/** Not by ctime, which also moves when another link to the file is removed. */
function isUnchanged(listed: Stats, now: Stats | undefined): boolean {
  return now?.ino === listed.ino && now.uid === listed.uid && now.mtimeMs === listed.mtimeMs;
}

async function inFolder(path: string | Buffer, work: (folder: FileHandle) => Promise<void>): Promise<void> {
  const folder = await ifPossible(open(path, AS_FOLDER));
  if (folder) await work(folder).finally(() => folder.close());
}

function ifPossible<Result>(work: Promise<Result>): Promise<Result | undefined> {
  return work.catch((error: unknown) => {
    if (LEFT_AS_IT_IS.includes(codeOf(error) ?? "")) return undefined;
    throw error;
  });
}
