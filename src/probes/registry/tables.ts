// What the registry keeps over a restart: GOCDB's last good answer, and the downtimes, past ones too.

import type { Migrations, Store } from "../../store/store.ts";
import type { GocdbListing } from "./gocdb-listing.ts";
import type { Downtime } from "./service.ts";

export interface GocdbCopy extends GocdbListing {
  /** What was asked, and of whom. The answer to another question is no guide. */
  readonly question: string;
  readonly readAt: number;
}

export interface KeptRegistry {
  readonly gocdb?: GocdbCopy;
  readonly downtimes: readonly Downtime[];
}

type Tables = { probe_registry: { id: number; kept: string } };

export const registryMigrations: Migrations = {
  "probe-registry-001": {
    up: (store) =>
      store.schema
        .createTable("probe_registry")
        .addColumn("id", "integer", (column) => column.primaryKey())
        .addColumn("kept", "text", (column) => column.notNull())
        .execute(),
  },
};

export async function loadKept(store: Store): Promise<KeptRegistry> {
  const row = await store.withTables<Tables>().selectFrom("probe_registry").select("kept").executeTakeFirst();
  return row ? JSON.parse(row.kept) : { downtimes: [] };
}

export async function saveKept(store: Store, registry: KeptRegistry): Promise<void> {
  const kept = JSON.stringify(registry);
  await store
    .withTables<Tables>()
    .insertInto("probe_registry")
    .values({ id: 1, kept })
    .onConflict((conflict) => conflict.column("id").doUpdateSet({ kept }))
    .execute();
}
