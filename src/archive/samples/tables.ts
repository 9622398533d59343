// The archive's tables. docs/archive.md describes them.

import type { Kysely } from "kysely";
import type { Migrations } from "../../store/store.ts";

export type Tables = {
  sample_nodes: { id: number; name: string };
  sample_metrics: { id: number; sensor: string; name: string; nodes: Buffer };
  sample_windows: { id: number; tier: number; sensor: string; block: number; start: number; times: Buffer | null };
  sample_chunks: { window_id: number; metric_id: number; joins: Buffer | null; data: Buffer };
  sample_journal: { id: number; generation: number; data: Buffer };
};
export type SampleStore = Kysely<Tables>;

export const sampleMigrations: Migrations = {
  "archive-010-samples": {
    async up({ schema }) {
      const withId = (table: string) =>
        schema.createTable(table).addColumn("id", "integer", (column) => column.primaryKey());
      await withId("sample_nodes")
        .addColumn("name", "text", (column) => column.notNull())
        .execute();
      await withId("sample_metrics")
        .addColumn("sensor", "text", (column) => column.notNull())
        .addColumn("name", "text", (column) => column.notNull())
        .addColumn("nodes", "blob", (column) => column.notNull())
        .execute();
      await withId("sample_windows")
        .addColumn("tier", "integer", (column) => column.notNull())
        .addColumn("sensor", "text", (column) => column.notNull())
        .addColumn("block", "integer", (column) => column.notNull())
        .addColumn("start", "bigint", (column) => column.notNull())
        .addColumn("times", "blob")
        .execute();
      await schema
        .createIndex("sample_windows_by_place")
        .on("sample_windows")
        .columns(["tier", "sensor", "block", "start"])
        .execute();
      await schema
        .createTable("sample_chunks")
        .addColumn("window_id", "integer", (column) => column.notNull())
        .addColumn("metric_id", "integer", (column) => column.notNull())
        // Before the data, so that SQLite reaches it without paging through that.
        .addColumn("joins", "blob")
        .addColumn("data", "blob", (column) => column.notNull())
        .addPrimaryKeyConstraint("sample_chunks_key", ["window_id", "metric_id"])
        .execute();
      await withId("sample_journal")
        .addColumn("generation", "integer", (column) => column.notNull())
        .addColumn("data", "blob", (column) => column.notNull())
        .execute();
    },
  },
};
