// Where a head keeps its archive: a SQLite file, or a PostgreSQL server with its default settings.

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import SqliteFile from "libsql";
import type { Closers } from "../../src/base/closers.ts";
import { INITDB, runSql, serverOptions } from "../../test/support/postgres.ts";
import { Background } from "../support/processes.ts";

export interface Database {
  readonly name: string;
  readonly server?: Background;
  /** For `store.url`. */
  readonly url?: string;
  /** Every table and index, with the room that deleted rows have left. The head must have stopped. */
  bytes(): Promise<number>;
  /** Gives that room back. */
  vacuum(): Promise<void>;
}

export const sqlitePath = (home: string): string => join(home, "drover.db");

export function sqliteIn(home: string): Database {
  const use = <Result>(work: (file: SqliteFile.Database) => Result): Result => {
    const file = new SqliteFile(sqlitePath(home));
    try {
      return work(file);
    } finally {
      file.close();
    }
  };
  const size = "select page_count * page_size as bytes from pragma_page_count, pragma_page_size";
  return {
    name: "SQLite",
    bytes: async () => use((file) => (file.prepare(size).get() as { bytes: number }).bytes),
    vacuum: async () => void use((file) => file.exec("vacuum; pragma wal_checkpoint(truncate)")),
  };
}

export async function startPostgres(closers: Closers): Promise<Database> {
  // Its account cannot enter the benchmark's own folder.
  const dir = mkdtempSync(join(tmpdir(), "drover-bench-postgres-"));
  closers.add(() => rmSync(dir, { recursive: true, force: true }));
  const options = serverOptions(dir);
  execFileSync("sh", ["-c", INITDB], { ...options, stdio: "pipe" });
  const { env, uid, gid } = options;
  const server = new Background({ argv: ["postgres", "-k", dir, "-h", ""], env, account: { uid, gid } }, closers);
  await server.says(/ready to accept connections/);
  const url = `postgres://drover@/postgres?host=${dir}`;
  const size = "select sum(pg_total_relation_size(relid)) as bytes from pg_stat_user_tables";
  return {
    name: "PostgreSQL",
    server,
    url,
    bytes: async () => Number((await runSql(url, size))[0].bytes),
    vacuum: async () => void (await runSql(url, "vacuum (full, analyze)")),
  };
}
