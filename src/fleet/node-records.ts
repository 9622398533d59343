// What the head remembers of each node across its own restarts and the node's.

import type { Migrations, Store } from "../store/store.ts";
import type { RememberedCheck } from "./remembered-checks.ts";

export interface NodeRecord {
  readonly name: string;
  checks: RememberedCheck[];
  /** Keyed like `system.boot_id`. */
  facts: Record<string, string>;
  lastSeen: number;
  /** Its silence has been announced. */
  silent: boolean;
}

type Tables = { nodes: { name: string; checks: string; facts: string; last_seen: number; silent: number } };

export const nodeMigrations: Migrations = {
  "fleet-002-nodes": {
    up: (store) =>
      store.schema
        .createTable("nodes")
        .addColumn("name", "text", (column) => column.primaryKey())
        .addColumn("checks", "text", (column) => column.notNull())
        .addColumn("facts", "text", (column) => column.notNull())
        .addColumn("last_seen", "bigint", (column) => column.notNull())
        .addColumn("silent", "integer", (column) => column.notNull())
        .execute(),
  },
};

export async function loadNodeRecords(store: Store): Promise<NodeRecord[]> {
  const rows = await store.withTables<Tables>().selectFrom("nodes").selectAll().execute();
  return rows.map((row) => ({
    name: row.name,
    checks: JSON.parse(row.checks),
    facts: JSON.parse(row.facts),
    lastSeen: row.last_seen,
    silent: row.silent !== 0,
  }));
}

export async function saveNodeRecord(
  store: Store,
  { name, checks, facts, lastSeen, silent }: NodeRecord,
): Promise<void> {
  const columns = {
    checks: JSON.stringify(checks),
    facts: JSON.stringify(facts),
    last_seen: lastSeen,
    silent: Number(silent),
  };
  await store
    .withTables<Tables>()
    .insertInto("nodes")
    .values({ name, ...columns })
    .onConflict((conflict) => conflict.column("name").doUpdateSet(columns))
    .execute();
}

export async function deleteNodeRecord(store: Store, name: string): Promise<void> {
  await store.withTables<Tables>().deleteFrom("nodes").where("name", "=", name).execute();
}
