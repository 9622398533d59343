// Each group's past: for each label, one mean for each period of 24 windows.

import type { Migrations, Store } from "../../store/store.ts";

type Row = { peer_group: string; label: string; began: number; total: number; windows: number };
type Tables = { drift_baselines: Row };

export const baselineMigrations: Migrations = {
  "checks-002-drift-baselines": {
    up: (store) =>
      store.schema
        .createTable("drift_baselines")
        .addColumn("peer_group", "text", (column) => column.notNull())
        .addColumn("label", "text", (column) => column.notNull())
        .addColumn("began", "bigint", (column) => column.notNull())
        .addColumn("total", "double precision", (column) => column.notNull())
        .addColumn("windows", "integer", (column) => column.notNull())
        .addPrimaryKeyConstraint("drift_baselines_key", ["peer_group", "label", "began"])
        .execute(),
  },
};

const WINDOWS_A_PERIOD = 24;
const KEPT_PERIODS = 90;
// A baseline that followed the present would follow a slow drift too.
const RECENT_PERIODS = 3;
const PERIODS_COMPARED = 14;

export class Baselines {
  constructor(private readonly store: Store) {}

  /** Adds a window's values, and gives for each label the means of its earliest kept periods. */
  async advance(
    group: string,
    values: ReadonlyMap<string, number>,
    now: number,
    windowMs: number,
  ): Promise<Map<string, number[]>> {
    const periodMs = WINDOWS_A_PERIOD * windowMs;
    const began = Math.floor(now / periodMs) * periodMs;
    const rows = await this.store.transaction().execute(async (transaction) => {
      const tables = transaction.withTables<Tables>();
      await tables
        .deleteFrom("drift_baselines")
        .where("began", "<", began - KEPT_PERIODS * periodMs)
        .execute();
      for (const [label, total] of values) {
        await tables
          .insertInto("drift_baselines")
          .values({ peer_group: group, label, began, total, windows: 1 })
          .onConflict((conflict) =>
            conflict.columns(["peer_group", "label", "began"]).doUpdateSet((row) => ({
              total: row("drift_baselines.total", "+", total),
              windows: row("drift_baselines.windows", "+", 1),
            })),
          )
          .execute();
      }
      const ofGroup = tables.selectFrom("drift_baselines").selectAll().where("peer_group", "=", group);
      return await ofGroup
        .where("began", "<=", began - RECENT_PERIODS * periodMs)
        .orderBy("began")
        .execute();
    });
    const past = new Map<string, number[]>();
    for (const { label, total, windows } of rows) {
      const means = past.get(label) ?? [];
      if (means.length < PERIODS_COMPARED) means.push(total / windows);
      past.set(label, means);
    }
    return past;
  }
}
