// The sweeps that a head has made, and the conditions that they have left. Times are milliseconds since 1970.

import type { Generated } from "kysely";
import type { SweepRun } from "../../contracts/probe-sweep.ts";
import type { Migrations } from "../../store/store.ts";

export type SweepTables = {
  probe_sweeps: {
    id: Generated<number>;
    state: SweepRun["state"];
    actor: string | null;
    message: string;
    started_at: number;
    ended_at: number | null;
    /** JSON. */
    result: string | null;
  };
  probe_sweep_conditions: { node: string; condition: string };
};

export const sweepMigrations: Migrations = {
  "probes-201-sweeps": {
    async up({ schema }) {
      await schema
        .createTable("probe_sweeps")
        .addColumn("id", "integer", (column) => column.primaryKey().autoIncrement())
        .addColumn("state", "text", (column) => column.notNull())
        .addColumn("actor", "text")
        .addColumn("message", "text", (column) => column.notNull())
        .addColumn("started_at", "bigint", (column) => column.notNull())
        .addColumn("ended_at", "bigint")
        .addColumn("result", "text")
        .execute();
      await schema
        .createTable("probe_sweep_conditions")
        .addColumn("node", "text", (column) => column.primaryKey())
        .addColumn("condition", "text", (column) => column.notNull())
        .execute();
    },
  },
};
