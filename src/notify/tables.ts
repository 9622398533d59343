// The tables of notifications.

import type { Generated } from "kysely";
import type { Migrations, Store } from "../store/store.ts";

/** JSON documents by kind and name: the cursor, topics, silences, and receivers that are down. */
type DocumentKind = "cursor" | "topic" | "silence" | "outage";

export type Tables = {
  notify_state: { kind: DocumentKind; name: string; body: string };
  notify_outbox: { id: Generated<number>; receiver: string; size: number; notice: string };
};

export const notifyMigrations: Migrations = {
  "notify-001-state-and-outbox": {
    async up(store) {
      await store.schema
        .createTable("notify_state")
        .addColumn("kind", "text", (column) => column.notNull())
        .addColumn("name", "text", (column) => column.notNull())
        .addColumn("body", "text", (column) => column.notNull())
        .addPrimaryKeyConstraint("notify_state_key", ["kind", "name"])
        .execute();
      await store.schema
        .createTable("notify_outbox")
        .addColumn("id", "integer", (column) => column.primaryKey().autoIncrement())
        .addColumn("receiver", "text", (column) => column.notNull())
        .addColumn("size", "integer", (column) => column.notNull())
        .addColumn("notice", "text", (column) => column.notNull())
        .execute();
    },
  },
};

export async function loadDocuments<Body>(store: Store, kind: DocumentKind): Promise<Map<string, Body>> {
  const rows = await store
    .withTables<Tables>()
    .selectFrom("notify_state")
    .selectAll()
    .where("kind", "=", kind)
    .execute();
  return new Map(rows.map(({ name, body }) => [name, JSON.parse(body)]));
}

/** An undefined body removes the document. */
export async function saveDocument(store: Store, kind: DocumentKind, name: string, document: unknown): Promise<void> {
  const tables = store.withTables<Tables>();
  if (document === undefined) {
    await tables.deleteFrom("notify_state").where("kind", "=", kind).where("name", "=", name).execute();
    return;
  }
  const body = JSON.stringify(document);
  await tables
    .insertInto("notify_state")
    .values({ kind, name, body })
    .onConflict((conflict) => conflict.columns(["kind", "name"]).doUpdateSet({ body }))
    .execute();
}
