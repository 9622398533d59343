// The store as one SQLite file.

import { closeSync, openSync } from "node:fs";
import { SqliteAdapter, type SqliteDatabase, SqliteDialect, type SqliteStatement } from "kysely";
import Database from "libsql";
import { bindable } from "./values.ts";

// Preparing a small query costs more than running it. Writes are not kept, as they would hold on to their values.
const KEPT_QUERIES = 100;

export class SqliteFileAdapter extends SqliteAdapter {
  constructor(readonly path: string) {
    super();
  }

  /** SQLite can roll back a schema change, so a crash in the middle of a migration leaves nothing half done. */
  override get supportsTransactionalDdl(): boolean {
    return true;
  }
}

export class SqliteFileDialect extends SqliteDialect {
  constructor(private readonly path: string) {
    super({ database: openSqlite(path) });
  }

  override createAdapter(): SqliteAdapter {
    return new SqliteFileAdapter(this.path);
  }
}

function openSqlite(path: string): SqliteDatabase {
  // SQLite would create it readable by all.
  closeSync(openSync(path, "a", 0o600));
  const database = new Database(path);
  database.exec("PRAGMA busy_timeout = 5000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;");
  const queries = new Map<string, SqliteStatement>();
  return {
    // A full disk rolls back by itself. A second rollback would fail, and hide the cause.
    get inTransaction() {
      return database.inTransaction;
    },
    close() {
      queries.clear();
      database.close();
    },
    prepare(sql) {
      const statement = queries.get(sql) ?? prepare(database, sql);
      if (queries.size >= KEPT_QUERIES) queries.clear();
      if (sql.startsWith("select ")) queries.set(sql, statement);
      return statement;
    },
  };
}

function prepare(database: Database.Database, sql: string): SqliteStatement {
  const statement = database.prepare(sql);
  return {
    reader: statement.reader,
    all: (values) => withBuffers(statement.all(bindable(values)) as Row[]),
    run: (values) => statement.run(bindable(values)),
    iterate: (values) => withBuffers(statement.all(bindable(values)) as Row[]).values(),
  };
}

type Row = Record<string, unknown>;

/** libsql gives a BLOB as an ArrayBuffer. */
function withBuffers(rows: Row[]): Row[] {
  for (const row of rows) {
    for (const column in row) {
      const value = row[column];
      if (value instanceof ArrayBuffer) row[column] = Buffer.from(value);
    }
  }
  return rows;
}
