// `actions`: the events that tell of something done to a node or a job, with what and how it went as columns.
// The table `action_types` says which events those are, so a later migration can add some.

import { sql } from "kysely";
import type { Migrations } from "../store/store.ts";

/** An event's type, its action and its outcome. */
const ACTION_TYPES = [
  ["operator.drain", "drain", "asked"],
  ["repair.drained", "drain", "done"],
  ["repair.parked", "drain", "done"],
  ["repair.over-budget", "drain", "withheld"],
  ["repair.would-drain", "drain", "observed"],
  ["operator.resume", "resume", "asked"],
  ["repair.resumed", "resume", "done"],
  ["repair.would-resume", "resume", "observed"],
  ["operator.reboot", "reboot", "asked"],
  ["repair.step", "step", "begun"],
  ["repair.step-done", "step", "done"],
  ["repair.step-failed", "step", "failed"],
  ["repair.step-skipped", "step", "withheld"],
  ["repair.would-repair", "repair", "observed"],
  ["repair.gave-up", "repair", "failed"],
  ["operator.verify", "verify", "asked"],
  ["repair.verifying", "verify", "begun"],
  ["repair.verified", "verify", "done"],
  ["repair.verify-failed", "verify", "failed"],
  ["operator.test", "verification-job", "asked"],
  ["repair.testing", "verification-job", "begun"],
  ["node.test-passed", "verification-job", "done"],
  ["node.test-failed", "verification-job", "failed"],
  ["repair.held", "hold", "done"],
  ["operator.release", "release", "asked"],
  ["repair.marked-down", "set-down", "done"],
  ["repair.ending-jobs", "end-jobs", "begun"],
  ["power.ending-jobs", "end-jobs", "begun"],
  ["power.jobs-remain", "end-jobs", "failed"],
  ["repair.job-requeued", "requeue-job", "begun"],
  ["repair.job-cancelled", "cancel-job", "begun"],
  ["operator.power-off", "power-off", "asked"],
  ["power.shutting-down", "power-off", "begun"],
  ["power.cut", "power-off", "begun"],
  ["power.off", "power-off", "done"],
  ["operator.power-on", "power-on", "asked"],
  ["power.on", "power-on", "begun"],
  ["power.up", "power-on", "done"],
  ["incident.partition-paused", "pause-partition", "done"],
  ["incident.would-pause", "pause-partition", "observed"],
  ["incident.partition-resumed", "resume-partition", "done"],
  ["repair.failed", "command", "failed"],
  ["operator.failed", "command", "failed"],
  ["power.failed", "command", "failed"],
  ["incident.partition-failed", "command", "failed"],
] as const;

type Tables = { action_types: { type: string; action: string; outcome: string } };

export const actionMigrations: Migrations = {
  "archive-003-actions": {
    async up(store) {
      await store.schema
        .createTable("action_types")
        .addColumn("type", "text", (column) => column.primaryKey())
        .addColumn("action", "text", (column) => column.notNull())
        .addColumn("outcome", "text", (column) => column.notNull())
        .execute();
      const rows = ACTION_TYPES.map(([type, action, outcome]) => ({ type, action, outcome }));
      await store.withTables<Tables>().insertInto("action_types").values(rows).execute();
      // A step's messages begin with its name. The two databases have no common way to find a blank, but both can trim.
      const afterName = sql`ltrim(message, 'abcdefghijklmnopqrstuvwxyz0123456789-_.:')`;
      const step = sql`rtrim(substr(message, 1, length(message) - length(${afterName})), ':')`;
      await sql`create view actions as
        select id, time, node, case action when 'step' then ${step} else action end as action,
          outcome, actor, check_id, message
        from events join action_types using (type)`.execute(store);
    },
  },
};
