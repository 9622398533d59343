// The tables of released plugins: versions with their bundles, where they belong, how that changed, and message types.

import type { Generated } from "kysely";
import type { PluginChange } from "../../contracts/plugin-api.ts";
import type { Migrations, Store } from "../../store/store.ts";

export type PluginTables = {
  plugin_versions: {
    name: string;
    version: number;
    hash: string;
    bytes: number;
    files: number;
    launch: string;
    description: string;
    actor: string;
    added_at: number;
    bundle: Buffer;
  };
  plugins: { name: string; state: string };
  plugin_changes: {
    id: Generated<number>;
    name: string;
    time: number;
    action: PluginChange["action"];
    version: number | null;
    target: string;
    actor: string;
    message: string;
  };
  message_types: {
    name: string;
    origin: "built-in" | "plugin";
    producers: string;
    consumers: string;
    in_use: number;
    registered_at: number;
  };
};

export const pluginMigrations: Migrations = {
  "fleet-010-plugins": {
    async up(store) {
      await createReleaseTables(store);
      await store.schema
        .createTable("message_types")
        .addColumn("name", "text", (column) => column.primaryKey())
        .addColumn("origin", "text", (column) => column.notNull())
        .addColumn("producers", "text", (column) => column.notNull())
        .addColumn("consumers", "text", (column) => column.notNull())
        .addColumn("in_use", "integer", (column) => column.notNull())
        .addColumn("registered_at", "bigint", (column) => column.notNull())
        .execute();
    },
  },
};

async function createReleaseTables(store: Store): Promise<void> {
  await store.schema
    .createTable("plugin_versions")
    .addColumn("name", "text", (column) => column.notNull())
    .addColumn("version", "integer", (column) => column.notNull())
    .addColumn("hash", "text", (column) => column.notNull())
    .addColumn("bytes", "integer", (column) => column.notNull())
    .addColumn("files", "integer", (column) => column.notNull())
    .addColumn("launch", "text", (column) => column.notNull())
    .addColumn("description", "text", (column) => column.notNull())
    .addColumn("actor", "text", (column) => column.notNull())
    .addColumn("added_at", "bigint", (column) => column.notNull())
    .addColumn("bundle", "blob", (column) => column.notNull())
    .addPrimaryKeyConstraint("plugin_versions_key", ["name", "version"])
    .execute();
  await store.schema
    .createTable("plugins")
    .addColumn("name", "text", (column) => column.primaryKey())
    .addColumn("state", "text", (column) => column.notNull())
    .execute();
  await store.schema
    .createTable("plugin_changes")
    .addColumn("id", "integer", (column) => column.primaryKey().autoIncrement())
    .addColumn("name", "text", (column) => column.notNull())
    .addColumn("time", "bigint", (column) => column.notNull())
    .addColumn("action", "text", (column) => column.notNull())
    .addColumn("version", "integer")
    .addColumn("target", "text", (column) => column.notNull())
    .addColumn("actor", "text", (column) => column.notNull())
    .addColumn("message", "text", (column) => column.notNull())
    .execute();
}
