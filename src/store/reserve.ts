// Keeps room inside SQLite's own files, so that repairs and alerts can be stored on a disk that is full.
//
// The room is free pages in the database, and a write-ahead log that is already as long as it needs to be. Neither is
// ever given back to the file system, so whatever fills the disk cannot take it.

import { statSync } from "node:fs";
import { sql } from "kysely";
import { roomAt, sqliteFileOf } from "./disk.ts";
import type { Store } from "./store.ts";

const MOST_BYTES = 8 << 20;
const SHARE_OF_DISK = 1 / 16;
/** Making it writes it twice. */
const ROOM_NEEDED = 3;

/** Makes it anew if half is used up and the disk has room. Does nothing on PostgreSQL. */
export async function keepReserve(store: Store): Promise<void> {
  const path = sqliteFileOf(store);
  if (path === undefined) return;
  const { freeBytes, totalBytes } = roomAt(path);
  const bytes = Math.min(MOST_BYTES, Math.floor(totalBytes * SHARE_OF_DISK));
  const pageBytes = await pragma(store, "page_size");
  const logBytes = statSync(`${path}-wal`, { throwIfNoEntry: false })?.size ?? 0;
  const isWhole = (await pragma(store, "freelist_count")) * pageBytes >= bytes / 2 && logBytes >= bytes;
  // The log starts again from its beginning when it is half full, which leaves room for a large transaction.
  await pragma(store, `wal_autocheckpoint = ${Math.ceil(bytes / 2 / pageBytes)}`);
  if (isWhole || freeBytes < ROOM_NEEDED * bytes) return;
  await store.connection().execute(async (alone) => {
    // Two transactions, since pages that one both takes and frees are never written.
    await sql`drop table if exists reserve`.execute(alone);
    await sql`create table reserve as select zeroblob(${sql.lit(bytes)}) as room`.execute(alone);
    await sql`drop table reserve`.execute(alone);
  });
}

async function pragma(store: Store, text: string): Promise<number> {
  const { rows } = await sql<Record<string, number>>`pragma ${sql.raw(text)}`.execute(store);
  return Object.values(rows[0] ?? {})[0] ?? 0;
}
