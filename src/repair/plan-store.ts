// Plans as they are stored. One is committed before its action is sent, so that a crash cannot hide the action.

import type { Migrations, Store } from "../store/store.ts";
import { PROBATION_MS } from "./adoption.ts";
import { SETTLE_MS } from "./claim.ts";
import { climbAfterRestart } from "./ladder.ts";
import { isClaimed, type Plan } from "./plan.ts";
import type { Policy } from "./policy.ts";

type Tables = { repair_plans: { node: string; phase: string; plan: string } };

export const repairMigrations: Migrations = {
  "repair-001-plans": {
    up: (store) =>
      store.schema
        .createTable("repair_plans")
        .addColumn("node", "text", (column) => column.primaryKey())
        .addColumn("phase", "text", (column) => column.notNull())
        .addColumn("plan", "text", (column) => column.notNull())
        .execute(),
  },
  "repair-002-ladders": {
    async up({ schema }) {
      await schema
        .createTable("repair_deeds")
        .addColumn("node", "text", (column) => column.notNull())
        .addColumn("kind", "text", (column) => column.notNull())
        .addColumn("check_id", "text")
        .addColumn("time", "bigint", (column) => column.notNull())
        .execute();
      await schema.createIndex("repair_deeds_time").on("repair_deeds").column("time").execute();
      await schema
        .createTable("repair_in_place")
        .addColumn("subject", "text", (column) => column.notNull())
        .addColumn("check_id", "text", (column) => column.notNull())
        .addColumn("plan", "text", (column) => column.notNull())
        .addPrimaryKeyConstraint("repair_in_place_key", ["subject", "check_id"])
        .execute();
      await schema
        .createTable("repair_pause")
        .addColumn("actor", "text", (column) => column.notNull())
        .addColumn("reason", "text", (column) => column.notNull())
        .addColumn("since", "text", (column) => column.notNull())
        .execute();
    },
  },
};

/** `now` is on this process's monotonic clock. */
export async function loadPlans(store: Store, now: number, policy: Policy): Promise<Map<string, Plan>> {
  const rows = await store.withTables<Tables>().selectFrom("repair_plans").selectAll().execute();
  return new Map(rows.map((row) => [row.node, afterRestart(JSON.parse(row.plan), now, policy)]));
}

/** A command that the last head sent may still be on its way, and the answer to its verification is lost. */
function afterRestart(plan: Plan, now: number, policy: Policy): Plan {
  if (plan.phase === "probation") return { ...plan, notBefore: now + PROBATION_MS };
  if (!isClaimed(plan)) return plan;
  const climb = plan.climb && climbAfterRestart(plan.climb, now, policy.patienceMs);
  const atRest = { ...plan, climb, drainAgainAt: undefined, notBefore: 0 };
  if (atRest.phase === "verifying") return { ...atRest, phase: "drained" };
  if (atRest.phase === "testing" && atRest.stage === "running") return { ...atRest, stage: "closing", failures: 0 };
  const awaitsCommand = ["draining", "resuming", "testing"].includes(plan.phase);
  return awaitsCommand ? { ...atRest, failures: 0, notBefore: now + SETTLE_MS } : atRest;
}

export async function savePlan(store: Store, node: string, plan: Plan): Promise<void> {
  const tables = store.withTables<Tables>();
  if (plan.phase === "none") {
    await tables.deleteFrom("repair_plans").where("node", "=", node).execute();
    return;
  }
  const columns = { phase: plan.phase, plan: JSON.stringify(plan) };
  await tables
    .insertInto("repair_plans")
    .values({ node, ...columns })
    .onConflict((conflict) => conflict.column("node").doUpdateSet(columns))
    .execute();
}
