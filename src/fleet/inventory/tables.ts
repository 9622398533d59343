// The inventory in the store: a row for each node's present, and one for each change.

import { type Generated, sql } from "kysely";
import { inBatches } from "../../store/batches.ts";
import type { Migrations, Store } from "../../store/store.ts";
import type { Change, InventoryRecord } from "./record.ts";

type Tables = {
  inventory: { node: string; record: string };
  inventory_changes: {
    id: Generated<number>;
    time: number;
    node: string;
    key: string;
    old_value: string | null;
    new_value: string | null;
  };
  /** One row: the last change that an event has told of. */
  inventory_announced: { change_id: number };
};

export interface ChangeFilter {
  readonly nodes?: readonly string[];
  readonly keys?: readonly string[];
  readonly since?: number;
  readonly limit: number;
}

export const CHANGES_A_KEY = 25;
export const CHANGES_A_NODE = 500;
const CHANGE_COLUMNS = ["id", "time", "node", "key", "old_value as from", "new_value as to"] as const;

export const inventoryMigrations: Migrations = {
  "fleet-inventory-001": {
    async up(store) {
      const { schema } = store;
      await schema
        .createTable("inventory")
        .addColumn("node", "text", (column) => column.primaryKey())
        .addColumn("record", "text", (column) => column.notNull())
        .execute();
      await schema
        .createTable("inventory_changes")
        .addColumn("id", "integer", (column) => column.primaryKey().autoIncrement())
        .addColumn("time", "bigint", (column) => column.notNull())
        .addColumn("node", "text", (column) => column.notNull())
        .addColumn("key", "text", (column) => column.notNull())
        .addColumn("old_value", "text")
        .addColumn("new_value", "text")
        .execute();
      await schema.createIndex("inventory_changes_by_node").on("inventory_changes").columns(["node", "key"]).execute();
      await schema.createIndex("inventory_changes_by_time").on("inventory_changes").column("time").execute();
      await schema
        .createTable("inventory_announced")
        .addColumn("change_id", "bigint", (column) => column.notNull())
        .execute();
      await store.withTables<Tables>().insertInto("inventory_announced").values({ change_id: 0 }).execute();
    },
  },
};

export async function loadRecords(store: Store): Promise<InventoryRecord[]> {
  const rows = await store.withTables<Tables>().selectFrom("inventory").select("record").execute();
  return rows.map(({ record }) => JSON.parse(record));
}

export async function save(
  store: Store,
  records: readonly InventoryRecord[],
  changes: readonly Change[],
): Promise<void> {
  // Taken now, since a record may change again while the store is busy.
  const rows = records.map((record) => ({ node: record.node, record: JSON.stringify(record) }));
  await store.transaction().execute(async (transaction) => {
    const tables = transaction.withTables<Tables>();
    for (const batch of inBatches(rows)) {
      await tables
        .insertInto("inventory")
        .values(batch)
        .onConflict((conflict) => conflict.column("node").doUpdateSet({ record: sql`excluded.record` }))
        .execute();
    }
    for (const batch of inBatches(changes)) {
      const added = batch.map(({ from, to, ...place }) => ({ ...place, old_value: from, new_value: to }));
      await tables.insertInto("inventory_changes").values(added).execute();
    }
    for (const nodes of inBatches([...new Set(changes.map(({ node }) => node))])) {
      // By key first, so that one value that flaps does not push out the rest of a node's past.
      await keepNewest(transaction, nodes, ["node", "key"], CHANGES_A_KEY);
      await keepNewest(transaction, nodes, ["node"], CHANGES_A_NODE);
    }
  });
}

async function keepNewest(store: Store, nodes: string[], within: string[], count: number): Promise<void> {
  const partition = sql.join(within.map((column) => sql.ref(column)));
  await sql`delete from inventory_changes where id in (
    select id from (
      select id, row_number() over (partition by ${partition} order by id desc) as age
      from inventory_changes where node in (${sql.join(nodes)})
    ) as ranked where age > ${count})`.execute(store);
}

export async function deleteNode(store: Store, node: string): Promise<void> {
  for (const table of ["inventory", "inventory_changes"] as const) {
    await store.withTables<Tables>().deleteFrom(table).where("node", "=", node).execute();
  }
}

/** Newest first. */
export function findChanges(store: Store, { nodes, keys, since, limit }: ChangeFilter): Promise<Change[]> {
  let select = store.withTables<Tables>().selectFrom("inventory_changes").select(CHANGE_COLUMNS);
  if (nodes !== undefined) select = select.where("node", "in", nodes);
  if (since !== undefined) select = select.where("time", ">=", since);
  if (keys !== undefined) {
    const exact = keys.map((key) => key.toLowerCase().replace(/[!%_]/g, "!$&").replace(/\*+/g, "%"));
    const patterns = exact.flatMap((pattern) => [pattern, `${pattern}.%`]);
    select = select.where(({ or }) => or(patterns.map((like) => sql<boolean>`lower("key") like ${like} escape '!'`)));
  }
  return select.orderBy("time", "desc").orderBy("id", "desc").limit(limit).execute();
}

/** Oldest first. */
export function unannouncedChanges(store: Store): Promise<(Change & { id: number })[]> {
  const tables = store.withTables<Tables>();
  const announced = tables.selectFrom("inventory_announced").select("change_id");
  return tables
    .selectFrom("inventory_changes")
    .select(CHANGE_COLUMNS)
    .where("id", ">", announced)
    .orderBy("id")
    .execute();
}

export async function markAnnounced(store: Store, changeId: number): Promise<void> {
  await store.withTables<Tables>().updateTable("inventory_announced").set({ change_id: changeId }).execute();
}
