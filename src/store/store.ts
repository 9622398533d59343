// The one SQL path. Each capability brings its own tables, as migrations.

import { closeSync, openSync } from "node:fs";
import { Kysely, type Migration, Migrator, SqliteAdapter, type SqliteDatabase, SqliteDialect } from "kysely";
import Database from "libsql";
import { DroverError, messageOf } from "../base/errors.ts";

/** A capability sees its own tables through `withTables`. */
export type Store = Kysely<Record<never, never>>;

/** By name, applied in the order of their names. A released migration is never edited. */
export type Migrations = Readonly<Record<string, { up(store: Store): Promise<void> }>>;

export async function openStore(path: string, migrations: Migrations): Promise<Store> {
  let store: Store | undefined;
  try {
    store = new Kysely({ dialect: new AtomicSqliteDialect({ database: openSqlite(path) }) });
    await migrate(store, migrations);
    return store;
  } catch (cause) {
    await store?.destroy();
    throw new DroverError(`cannot open the store ${path}: ${messageOf(cause)}`, { cause });
  }
}

async function migrate(store: Store, migrations: Record<string, Migration>): Promise<void> {
  const provider = { getMigrations: async (): Promise<Record<string, Migration>> => migrations };
  const { error } = await new Migrator({ db: store, provider, allowUnorderedMigrations: true }).migrateToLatest();
  if (error === undefined) return;
  if (/previously executed migration/.test(messageOf(error))) throw new Error("a newer release of Drover wrote it");
  throw error;
}

/** SQLite can roll back a schema change, so a crash in the middle of a migration leaves nothing half done. */
class AtomicSqliteDialect extends SqliteDialect {
  override createAdapter(): SqliteAdapter {
    return Object.defineProperty(new SqliteAdapter(), "supportsTransactionalDdl", { value: true });
  }
}

function openSqlite(path: string): SqliteDatabase {
  // SQLite would create it readable by all.
  closeSync(openSync(path, "a", 0o600));
  const database = new Database(path);
  database.exec("PRAGMA busy_timeout = 5000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;");
  return {
    close: () => database.close(),
    prepare(sql) {
      const statement = database.prepare(sql);
      return {
        reader: statement.reader,
        all: (values) => statement.all(bindable(values)),
        run: (values) => statement.run(bindable(values)),
        iterate: (values) => statement.iterate(bindable(values)),
      };
    },
  };
}

/** libsql aborts the whole process on a value that it cannot bind. */
function bindable(values: readonly unknown[]): unknown[] {
  return values.map((value) => {
    if (typeof value === "boolean") return Number(value);
    if (typeof value === "string") return Buffer.from(value).toString().replaceAll("\0", " ");
    if (value === null || typeof value === "number" || Buffer.isBuffer(value)) return value;
    throw new TypeError(`a value of type ${typeof value} cannot be stored`);
  });
}
