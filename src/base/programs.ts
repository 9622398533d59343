// Finding programs, and deciding whether root may trust them.

import { accessSync, constants, lstatSync, readlinkSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

// Slurm's hooks get no PATH at all, and ordinary users' PATH lacks the sbin folders.
export const SYSTEM_FOLDERS = ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"];
const MAX_LINKS = 40;

export function searchPath(): string[] {
  const own = (process.env.PATH ?? "").split(":").filter((folder) => folder.startsWith("/"));
  return [...new Set([...own, ...SYSTEM_FOLDERS])];
}

/** The absolute path of an executable file. A name with a slash is not searched for. */
export function findProgram(name: string): string | undefined {
  const candidates = name.includes("/") ? [resolve(name)] : searchPath().map((folder) => join(folder, name));
  return candidates.find(isExecutable);
}

function isExecutable(path: string): boolean {
  try {
    if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return false;
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** Why someone other than root could replace this file, or undefined if nobody could. */
export function whyNotRootOwned(path: string): string | undefined {
  let current = "/";
  let remaining = resolve(path).split("/");
  let links = 0;
  while (remaining.length > 0) {
    const [name = "", ...rest] = remaining;
    const next = join(current, name);
    const status = lstatSync(next, { throwIfNoEntry: false });
    if (!status) return `${next} does not exist`;
    if (status.uid !== 0) return `${next} is not owned by root`;
    if (status.isSymbolicLink()) {
      if (++links > MAX_LINKS) return `${next} is a loop of links`;
      const target = readlinkSync(next);
      current = target.startsWith("/") ? "/" : dirname(next);
      remaining = [...target.split("/"), ...rest];
      continue;
    }
    const othersWrite = (status.mode & 0o002) !== 0 || ((status.mode & 0o020) !== 0 && status.gid !== 0);
    const sticky = status.isDirectory() && (status.mode & 0o1000) !== 0;
    if (othersWrite && !sticky) return `${next} can be written by others than root`;
    current = next;
    remaining = rest;
  }
  return undefined;
}
