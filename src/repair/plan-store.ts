// Plans as they are stored. One is committed before its action is sent, so that a crash cannot hide the action.

import type { Migrations, Store } from "../store/store.ts";
import { PROBATION_MS } from "./adoption.ts";
import { SETTLE_MS } from "./decide.ts";
import { isClaimed, type Plan } from "./plan.ts";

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
};

/** `now` is on this process's monotonic clock. */
export async function loadPlans(store: Store, now: number): Promise<Map<string, Plan>> {
  const rows = await store.withTables<Tables>().selectFrom("repair_plans").selectAll().execute();
  return new Map(rows.map((row) => [row.node, afterRestart(JSON.parse(row.plan), now)]));
}

/** A command that the last head sent may still be on its way, and the answer to its verification is lost. */
function afterRestart(plan: Plan, now: number): Plan {
  if (plan.phase === "probation") return { ...plan, notBefore: now + PROBATION_MS };
  if (!isClaimed(plan)) return plan;
  if (plan.phase === "draining" || plan.phase === "resuming")
    return { ...plan, failures: 0, notBefore: now + SETTLE_MS };
  return { ...plan, phase: "drained", notBefore: 0 };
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
