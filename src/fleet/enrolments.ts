// Which nodes may use the bus, and by what proof a node from a shared image may join them.

import type { JoinMethod } from "../contracts/join.ts";
import { digestOf } from "../identity/keys.ts";
import { inBatches } from "../store/batches.ts";
import type { Migrations, Store } from "../store/store.ts";

type Tables = {
  enrolments: { node: string; method: "enroll" | JoinMethod; enrolled: number };
  images: { method: JoinMethod; token_digest: string; created: number };
};

export const enrolmentMigrations: Migrations = {
  "fleet-001-enrolments": {
    async up(store) {
      await store.schema
        .createTable("enrolments")
        .addColumn("node", "text", (column) => column.primaryKey())
        .addColumn("method", "text", (column) => column.notNull())
        .addColumn("enrolled", "bigint", (column) => column.notNull())
        .execute();
      await store.schema
        .createTable("images")
        .addColumn("method", "text", (column) => column.notNull())
        .addColumn("token_digest", "text", (column) => column.notNull())
        .addColumn("created", "bigint", (column) => column.notNull())
        .execute();
    },
  },
};

export class Enrolments {
  private readonly tables;

  constructor(store: Store) {
    this.tables = store.withTables<Tables>();
  }

  async add(nodes: readonly string[], method: "enroll" | JoinMethod, now: number): Promise<void> {
    // PostgreSQL refuses to change one row twice in a statement.
    for (const some of inBatches([...new Set(nodes)])) {
      await this.tables
        .insertInto("enrolments")
        .values(some.map((node) => ({ node, method, enrolled: now })))
        .onConflict((conflict) => conflict.column("node").doUpdateSet({ method, enrolled: now }))
        .execute();
    }
  }

  async remove(node: string): Promise<void> {
    await this.tables.deleteFrom("enrolments").where("node", "=", node).execute();
  }

  async nodes(): Promise<string[]> {
    const rows = await this.tables.selectFrom("enrolments").select("node").orderBy("node").execute();
    return rows.map((row) => row.node);
  }

  /** Changes whenever `nodes` does, and is cheaper to ask. */
  async revision(): Promise<string> {
    const summary = this.tables
      .selectFrom("enrolments")
      .select(({ fn }) => [fn.countAll().as("count"), fn.max("enrolled").as("last")]);
    return JSON.stringify(await summary.executeTakeFirst());
  }

  /** With `replace`, earlier images can no longer join. */
  async addImage(method: JoinMethod, token: string | undefined, now: number, replace: boolean): Promise<void> {
    await this.tables.transaction().execute(async (transaction) => {
      if (replace) await transaction.deleteFrom("images").execute();
      await transaction
        .insertInto("images")
        .values({ method, token_digest: digestOf(token ?? ""), created: now })
        .execute();
    });
  }

  async hasImage(method: JoinMethod, token: string | undefined): Promise<boolean> {
    const images = this.tables.selectFrom("images").select("created").where("method", "=", method);
    return (await images.where("token_digest", "=", digestOf(token ?? "")).executeTakeFirst()) !== undefined;
  }
}
