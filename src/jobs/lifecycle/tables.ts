// The broker's tables. In `broker_jobs` and `broker_attempts`, `body` is the record, and the other columns are for queries.

import type { ColumnDefinitionBuilder, Generated, Kysely } from "kysely";
import type { JobState } from "../../contracts/broker.ts";
import type { Migrations, Store } from "../../store/store.ts";

export type Tables = {
  broker_lease: { id: number; holder: string; host: string; pid: number; beat: number };
  broker_submissions: { id: string; owner_key: string; client_key: string; digest: string; plan: string | null };
  broker_inputs: { submission_id: string; sha256: string };
  broker_orders: { job_id: string; body: string };
  broker_jobs: {
    id: string;
    position: number;
    submission_id: string;
    owner_key: string;
    owner_name: string;
    name: string;
    cpus: number;
    state: JobState;
    exit_code: number | null;
    reason: string | null;
    submitted_at: number;
    ended_at: number | null;
    active: number;
    cleared: number;
    body: string;
  };
  broker_attempts: {
    job_id: string;
    number: number;
    site: string;
    queue: string;
    batch_id: string | null;
    hostlist: string | null;
    outcome: string;
    reason: string | null;
    started_at: number;
    ended_at: number | null;
    body: string;
  };
  broker_timeline: {
    id: Generated<number>;
    job_id: string;
    time: number;
    state: JobState;
    attempt: number | null;
    message: string;
  };
};

export function brokerTables(store: Store): Kysely<Tables> {
  return store.withTables<Tables>();
}

const required = (column: ColumnDefinitionBuilder): ColumnDefinitionBuilder => column.notNull();
const primary = (column: ColumnDefinitionBuilder): ColumnDefinitionBuilder => column.notNull().primaryKey();

export const brokerMigrations: Migrations = {
  "broker-001-jobs": {
    async up({ schema }) {
      await schema
        .createTable("broker_lease")
        .addColumn("id", "integer", primary)
        .addColumn("holder", "text", required)
        .addColumn("host", "text", required)
        .addColumn("pid", "integer", required)
        .addColumn("beat", "bigint", required)
        .execute();
      await schema
        .createTable("broker_submissions")
        .addColumn("id", "text", primary)
        .addColumn("owner_key", "text", required)
        .addColumn("client_key", "text", required)
        .addColumn("digest", "text", required)
        .addColumn("plan", "text")
        .addUniqueConstraint("broker_submissions_once", ["owner_key", "client_key"])
        .execute();
      await schema
        .createTable("broker_inputs")
        .addColumn("submission_id", "text", required)
        .addColumn("sha256", "text", required)
        .addPrimaryKeyConstraint("broker_inputs_key", ["submission_id", "sha256"])
        .execute();
      await schema
        .createTable("broker_orders")
        .addColumn("job_id", "text", primary)
        .addColumn("body", "text", required)
        .execute();
      await schema
        .createTable("broker_jobs")
        .addColumn("id", "text", primary)
        .addColumn("position", "bigint", required)
        .addColumn("submission_id", "text", required)
        .addColumn("owner_key", "text", required)
        .addColumn("owner_name", "text", required)
        .addColumn("name", "text", required)
        .addColumn("cpus", "integer", required)
        .addColumn("state", "text", required)
        .addColumn("exit_code", "integer")
        .addColumn("reason", "text")
        .addColumn("submitted_at", "bigint", required)
        .addColumn("ended_at", "bigint")
        .addColumn("active", "integer", required)
        .addColumn("cleared", "integer", required)
        .addColumn("body", "text", required)
        .execute();
      await schema
        .createTable("broker_attempts")
        .addColumn("job_id", "text", required)
        .addColumn("number", "integer", required)
        .addColumn("site", "text", required)
        .addColumn("queue", "text", required)
        .addColumn("batch_id", "text")
        .addColumn("hostlist", "text")
        .addColumn("outcome", "text", required)
        .addColumn("reason", "text")
        .addColumn("started_at", "bigint", required)
        .addColumn("ended_at", "bigint")
        .addColumn("body", "text", required)
        .addPrimaryKeyConstraint("broker_attempts_key", ["job_id", "number"])
        .execute();
      await schema
        .createTable("broker_timeline")
        .addColumn("id", "integer", (column) => column.primaryKey().autoIncrement())
        .addColumn("job_id", "text", required)
        .addColumn("time", "bigint", required)
        .addColumn("state", "text", required)
        .addColumn("attempt", "integer")
        .addColumn("message", "text", required)
        .execute();
      const jobIndexes = {
        position: ["position"],
        owner: ["owner_key", "position"],
        submission: ["submission_id"],
        activity: ["active"],
        end: ["cleared", "ended_at"],
      };
      for (const [name, columns] of Object.entries(jobIndexes)) {
        await schema.createIndex(`broker_jobs_by_${name}`).on("broker_jobs").columns(columns).execute();
      }
      await schema.createIndex("broker_timeline_by_job").on("broker_timeline").column("job_id").execute();
    },
  },
};
