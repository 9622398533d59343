// How much room the store has, and how it says that it has none.

import { statfsSync } from "node:fs";
import { codeOf } from "../base/errors.ts";
import { SqliteFileAdapter } from "./sqlite.ts";
import type { Store } from "./store.ts";

export interface DiskRoom {
  readonly freeBytes: number;
  readonly totalBytes: number;
}

// SQLite's, also for its shared-memory file; PostgreSQL's `disk_full`; the system's.
const DISK_FULL = new Set(["SQLITE_FULL", "SQLITE_IOERR_SHMSIZE", "53100", "ENOSPC", "EDQUOT"]);

/** Undefined on PostgreSQL, which does not tell. */
export function diskRoom(store: Store): DiskRoom | undefined {
  const path = sqliteFileOf(store);
  return path === undefined ? undefined : roomAt(path);
}

export function sqliteFileOf(store: Store): string | undefined {
  const { adapter } = store.getExecutor();
  return adapter instanceof SqliteFileAdapter ? adapter.path : undefined;
}

export function roomAt(path: string): DiskRoom {
  const { bsize, bavail, blocks } = statfsSync(path);
  return { freeBytes: bavail * bsize, totalBytes: blocks * bsize };
}

export function isDiskFull(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  return DISK_FULL.has(codeOf(error) ?? "") || isDiskFull(error.cause);
}
