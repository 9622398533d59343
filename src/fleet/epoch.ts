// The head's epoch: a number that grows at each start, by which agents tell the present head from an earlier one.

import type { Migrations, Store } from "../store/store.ts";

export const epochMigrations: Migrations = {
  "fleet-003-epochs": {
    up: (store) =>
      store.schema
        .createTable("epochs")
        .addColumn("epoch", "bigint", (column) => column.primaryKey())
        .execute(),
  },
};

/** At least the time, so that a head whose store was lost or restored is not taken for an old one. */
export async function beginEpoch(store: Store, now: number): Promise<number> {
  const tables = store.withTables<{ epochs: { epoch: number } }>();
  const last = await tables.selectFrom("epochs").select("epoch").orderBy("epoch", "desc").executeTakeFirst();
  const epoch = Math.max((last?.epoch ?? 0) + 1, now);
  await tables.insertInto("epochs").values({ epoch }).execute();
  await tables.deleteFrom("epochs").where("epoch", "<", epoch).execute();
  return epoch;
}
