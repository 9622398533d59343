// The tables of the job history. A run is identified by its job's id and its start, since ids are used again.

import type { CreateTableBuilder, Generated } from "kysely";
import type { JobRun } from "../contracts/jobs.ts";
import type { Migrations } from "../store/store.ts";

export type JobTables = {
  job_runs: {
    id: Generated<number>;
    job_id: string;
    id_on_nodes: string;
    name: string;
    user_name: string;
    partition_name: string;
    state: string;
    hostlist: string;
    cpus: number;
    started_at: number;
    ended_at: number | null;
    outcome: JobRun["outcome"];
    exit_code: number | null;
  };
  job_nodes: { run_id: number; node: string };
  /** `origin` names the message that it came in, so that a redelivery adds nothing. */
  job_phases: { origin: string; id_on_nodes: string; node: string; time: number; name: string };
  /** One row: until when the batch system's ended jobs have been read. */
  job_watch: { id: number; read_until: number };
};

export const jobMigrations: Migrations = {
  "archive-002-jobs": {
    async up({ schema }) {
      let runs: CreateTableBuilder<"job_runs", string> = schema
        .createTable("job_runs")
        .addColumn("id", "integer", (column) => column.primaryKey().autoIncrement());
      for (const name of ["job_id", "id_on_nodes", "name", "user_name", "partition_name", "state", "hostlist"]) {
        runs = runs.addColumn(name, "text", (column) => column.notNull());
      }
      await runs
        .addColumn("cpus", "integer", (column) => column.notNull())
        .addColumn("started_at", "bigint", (column) => column.notNull())
        .addColumn("ended_at", "bigint")
        .addColumn("outcome", "text", (column) => column.notNull())
        .addColumn("exit_code", "integer")
        .addUniqueConstraint("job_runs_once", ["job_id", "started_at"])
        .execute();
      await schema.createIndex("job_runs_by_start").on("job_runs").column("started_at").execute();
      await schema.createIndex("job_runs_by_end").on("job_runs").column("ended_at").execute();
      await schema.createIndex("job_runs_by_user").on("job_runs").columns(["user_name", "started_at"]).execute();
      await schema
        .createTable("job_nodes")
        .addColumn("run_id", "integer", (column) => column.notNull())
        .addColumn("node", "text", (column) => column.notNull())
        .addPrimaryKeyConstraint("job_nodes_once", ["node", "run_id"])
        .execute();
      await schema
        .createTable("job_phases")
        .addColumn("origin", "text", (column) => column.primaryKey())
        .addColumn("id_on_nodes", "text", (column) => column.notNull())
        .addColumn("node", "text", (column) => column.notNull())
        .addColumn("time", "bigint", (column) => column.notNull())
        .addColumn("name", "text", (column) => column.notNull())
        .execute();
      await schema.createIndex("job_phases_by_job").on("job_phases").columns(["id_on_nodes", "time"]).execute();
      await schema
        .createTable("job_watch")
        .addColumn("id", "integer", (column) => column.primaryKey())
        .addColumn("read_until", "bigint", (column) => column.notNull())
        .execute();
    },
  },
  "archive-004-job-indexes": {
    async up({ schema }) {
      await schema.createIndex("job_nodes_by_run").on("job_nodes").column("run_id").execute();
      await schema.createIndex("job_phases_by_time").on("job_phases").column("time").execute();
    },
  },
};
