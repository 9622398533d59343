// What the head remembers of each link, so that a restart loses neither its forecast nor what is usual for it.

import type { Migrations, Store } from "../store/store.ts";
import type { Series } from "./forecast.ts";
import type { Route } from "./measure/route.ts";
import type { Usual } from "./usual.ts";

export interface Past {
  readonly series: Series;
  readonly usual: Usual;
}

export interface LinkHistory {
  /** What was measured, and how. The past of another host or method is no guide. */
  readonly target: string;
  readonly rtt?: Past;
  readonly bandwidth?: Past;
  readonly route: Route;
}

type Tables = { link_histories: { peer: string; history: string } };

export const linkMigrations: Migrations = {
  "network-001-link-histories": {
    up: (store) =>
      store.schema
        .createTable("link_histories")
        .addColumn("peer", "text", (column) => column.primaryKey())
        .addColumn("history", "text", (column) => column.notNull())
        .execute(),
  },
};

export async function loadHistories(store: Store): Promise<Map<string, LinkHistory>> {
  const rows = await store.withTables<Tables>().selectFrom("link_histories").selectAll().execute();
  return new Map(rows.map(({ peer, history }) => [peer, JSON.parse(history)]));
}

export async function saveHistory(store: Store, peer: string, value: LinkHistory): Promise<void> {
  const history = JSON.stringify(value);
  await store
    .withTables<Tables>()
    .insertInto("link_histories")
    .values({ peer, history })
    .onConflict((conflict) => conflict.column("peer").doUpdateSet({ history }))
    .execute();
}
