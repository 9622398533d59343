// The probes' tables. Times are milliseconds since 1970.

import type { ProbeName, ProbeStatus } from "../contracts/probes.ts";
import type { Migrations } from "../store/store.ts";

export type ProbeTables = {
  probe_results: {
    site: string;
    host: string;
    probe: ProbeName;
    status: ProbeStatus;
    summary: string;
    started_at: number;
    ended_at: number;
    valid_until: number;
    /** The whole of it, as JSON. */
    result: string;
  };
  /** What the schedule must not forget of one probe of one service, such as a run in flight. */
  probe_runs: { site: string; host: string; probe: ProbeName; state: string };
};

export const probeMigrations: Migrations = {
  "probes-001-results": {
    async up({ schema }) {
      await schema
        .createTable("probe_results")
        .addColumn("site", "text", (column) => column.notNull())
        .addColumn("host", "text", (column) => column.notNull())
        .addColumn("probe", "text", (column) => column.notNull())
        .addColumn("status", "text", (column) => column.notNull())
        .addColumn("summary", "text", (column) => column.notNull())
        .addColumn("started_at", "bigint", (column) => column.notNull())
        .addColumn("ended_at", "bigint", (column) => column.notNull())
        .addColumn("valid_until", "bigint", (column) => column.notNull())
        .addColumn("result", "text", (column) => column.notNull())
        .addPrimaryKeyConstraint("probe_results_key", ["site", "host", "probe", "ended_at"])
        .execute();
      await schema.createIndex("probe_results_by_end").on("probe_results").column("ended_at").execute();
      await schema.createIndex("probe_results_by_validity").on("probe_results").column("valid_until").execute();
      await schema
        .createTable("probe_runs")
        .addColumn("site", "text", (column) => column.notNull())
        .addColumn("host", "text", (column) => column.notNull())
        .addColumn("probe", "text", (column) => column.notNull())
        .addColumn("state", "text", (column) => column.notNull())
        .addPrimaryKeyConstraint("probe_runs_key", ["site", "host", "probe"])
        .execute();
    },
  },
};
