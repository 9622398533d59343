// A lock that one process holds, and that ends with it however it ends. Node has no flock; SQLite takes one on any system.

import { closeSync, existsSync, openSync } from "node:fs";
import Database from "libsql";
import { codeOf, DroverError, messageOf } from "../base/errors.ts";

export interface FileLock {
  release(): void;
}

/** Undefined if another holds it. */
export function tryLock(path: string): FileLock | undefined {
  // Closing any descriptor of the file would drop a lock that this process has on it.
  if (!existsSync(path)) closeSync(openSync(path, "a", 0o600));
  const database = new Database(path);
  try {
    database.exec("PRAGMA busy_timeout = 0; PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE");
  } catch (cause) {
    database.close();
    if (codeOf(cause) === "SQLITE_BUSY") return undefined;
    throw new DroverError(`${path} cannot be locked: ${messageOf(cause)}`, { cause });
  }
  return {
    release() {
      database.exec("ROLLBACK");
      database.close();
    },
  };
}
