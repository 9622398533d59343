// The register of message types: who produces and who consumes each. A type stays in it when its last user has gone.

import type { Clock } from "../../base/clock.ts";
import { isWithin } from "../../contracts/envelope.ts";
import type { MessageTypeRecord } from "../../contracts/plugin-api.ts";
import type { Store } from "../../store/store.ts";
import type { PluginTables } from "./tables.ts";

/** What one plugin, or one version of it, declares. */
export interface Declaration {
  readonly name: string;
  readonly origin: MessageTypeRecord["origin"];
  readonly produces: readonly string[];
  readonly consumes: readonly string[];
}

type TypeUse = Pick<MessageTypeRecord, "name" | "origin" | "producers" | "consumers">;

function usesOf(declarations: readonly Declaration[]): TypeUse[] {
  const namesOf = (users: readonly Declaration[]): string[] => [...new Set(users.map(({ name }) => name))].sort();
  const types = new Set(declarations.flatMap(({ produces, consumes }) => [...produces, ...consumes]));
  return [...types].map((name) => {
    const isBuiltIn = declarations.some(
      ({ origin, produces, consumes }) => origin === "built-in" && [...produces, ...consumes].includes(name),
    );
    return {
      name,
      origin: isBuiltIn ? "built-in" : "plugin",
      producers: namesOf(declarations.filter(({ produces }) => produces.includes(name))),
      consumers: namesOf(declarations.filter(({ consumes }) => consumes.some((type) => isWithin(name, type)))),
    };
  });
}

export class MessageTypes {
  private stored = "";

  constructor(
    private readonly store: Store,
    private readonly clock: Clock,
  ) {}

  /** These are all that are in use now. */
  async register(declarations: readonly Declaration[]): Promise<void> {
    const uses = usesOf(declarations);
    if (JSON.stringify(uses) === this.stored) return;
    await this.store.transaction().execute(async (transaction) => {
      const tables = transaction.withTables<PluginTables>();
      await tables.updateTable("message_types").set({ in_use: 0 }).execute();
      for (const { name, origin, producers, consumers } of uses) {
        const row = { origin, producers: JSON.stringify(producers), consumers: JSON.stringify(consumers), in_use: 1 };
        await tables
          .insertInto("message_types")
          .values({ name, ...row, registered_at: this.clock.now() })
          .onConflict((conflict) => conflict.column("name").doUpdateSet(row))
          .execute();
      }
    });
    this.stored = JSON.stringify(uses);
  }

  async list(): Promise<MessageTypeRecord[]> {
    const tables = this.store.withTables<PluginTables>();
    const rows = await tables.selectFrom("message_types").selectAll().orderBy("name").execute();
    return rows.map((row) => ({
      name: row.name,
      origin: row.origin,
      producers: JSON.parse(row.producers),
      consumers: JSON.parse(row.consumers),
      inUse: row.in_use !== 0,
      registeredAt: new Date(row.registered_at).toISOString(),
    }));
  }
}
