// What `drover doctor` says of the store. It changes nothing in it.

import { existsSync, statSync } from "node:fs";
import { sql } from "kysely";
import { formatSize } from "../base/units.ts";
import type { CheckStatus } from "../contracts/health.ts";
import { roomAt } from "../store/disk.ts";
import { nameOfStore, openStore } from "../store/store.ts";
import type { Config } from "./config.ts";
import { sqlitePath } from "./head-home.ts";

const LITTLE_ROOM_BYTES = 256 << 20;

export async function examineStore(home: string, config: Config): Promise<[CheckStatus, string]> {
  const { url, ...keys } = config.store ?? {};
  if (url === undefined) return examineFile(sqlitePath(home));
  const store = await openStore(url, undefined, keys);
  const { rows } = await sql<{ version: string; may_create: number | null }>`
    select current_setting('server_version') as version, has_schema_privilege(current_schema(), 'create') as may_create`
    .execute(store)
    .finally(() => store.destroy());
  const seen = `PostgreSQL ${rows[0]?.version.split(" ")[0]} answers at ${nameOfStore(url)}`;
  if (rows[0]?.may_create === 1) return ["ok", seen];
  return ["critical", `${seen}, but this user may not make tables there; make it the database's owner`];
}

function examineFile(path: string): [CheckStatus, string] {
  if (!existsSync(path)) return ["ok", `the head will make ${path}`];
  const { freeBytes } = roomAt(path);
  const message = `${path} takes ${formatSize(statSync(path).size)}, and its disk has ${formatSize(freeBytes)} free`;
  return [freeBytes < LITTLE_ROOM_BYTES ? "warning" : "ok", message];
}
