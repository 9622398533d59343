// The one SQL path, on SQLite or PostgreSQL. Each capability brings its own tables, as migrations.
//
// On both, a store is one connection that serves its callers in turn: ids rise in the order of the commits, and a
// transaction sees no other's work. So inside a transaction use only the transaction, or it waits for ever.
//
// Migrations name these types, which mean the same on both:
//   "integer", "bigint"   64 bits, read as a number; with `primaryKey().autoIncrement()` a generated id
//   "double precision"    read as a number; NaN is stored as null
//   "text"                sorted by code point
//   "blob"                written as a Uint8Array, read as a Buffer

import { type Dialect, Kysely, type Migration, Migrator, sql } from "kysely";
import { DroverError, messageOf } from "../base/errors.ts";
import { describeAddress, isPostgresUrl, parsePostgresUrl } from "../base/postgres-url.ts";
import type { SessionOptions } from "./postgres/session.ts";
import { SqliteFileDialect } from "./sqlite.ts";

/** A capability sees its own tables through `withTables`. */
export type Store = Kysely<Record<never, never>>;

/** By name, applied in the order of their names. A released migration is never edited. */
export type Migrations = Readonly<Record<string, { up(store: Store): Promise<void> }>>;

/** `place` is the path of a SQLite file, or a postgres:// URL. Without `migrations` it is left as it is. */
export async function openStore(
  place: string,
  migrations: Migrations | undefined,
  options: SessionOptions = {},
): Promise<Store> {
  let store: Store | undefined;
  const name = nameOfStore(place);
  try {
    store = new Kysely({ dialect: await dialectFor(place, options) });
    await (migrations ? migrate(store, migrations) : sql`select 1`.execute(store));
    return store;
  } catch (cause) {
    await store?.destroy();
    throw new DroverError(`cannot open the store ${name}: ${messageOf(cause)}`, { cause });
  }
}

/** For people to read: never with a password. */
export function nameOfStore(place: string): string {
  return isPostgresUrl(place) ? describeAddress(parsePostgresUrl(place)) : place;
}

async function dialectFor(place: string, options: SessionOptions): Promise<Dialect> {
  if (!isPostgresUrl(place)) return new SqliteFileDialect(place);
  const { postgresDialect } = await import("./postgres/dialect.ts");
  return postgresDialect(parsePostgresUrl(place), options);
}

async function migrate(store: Store, migrations: Record<string, Migration>): Promise<void> {
  const provider = { getMigrations: async (): Promise<Record<string, Migration>> => migrations };
  const { error } = await new Migrator({ db: store, provider, allowUnorderedMigrations: true }).migrateToLatest();
  if (error === undefined) return;
  if (/previously executed migration/.test(messageOf(error))) throw new Error("a newer release of Drover wrote it");
  throw error;
}
