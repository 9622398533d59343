// Runs a file's tests on SQLite and on a real PostgreSQL:
//
//   onEachStore((stores) => {
//     test("...", async () => {
//       const store = await stores.open(migrations);
//
// To open the same store twice, take `await stores.place()` and give it to `stores.open` each time.

import { join } from "node:path";
import { describe, onTestFinished } from "vitest";
import { type Migrations, openStore, type Store } from "../../src/store/store.ts";
import { describeWith } from "./peers.ts";
import { emptyPostgres, needsPostgres } from "./postgres.ts";
import { scratchDir } from "./scratch.ts";

export interface Stores {
  readonly kind: "SQLite" | "PostgreSQL";
  /** Where an empty store can be made: a path or a URL. */
  place(): Promise<string>;
  /** It is closed when the running test ends. */
  open(migrations: Migrations, place?: string): Promise<Store>;
}

function storesAt(kind: Stores["kind"], place: Stores["place"]): Stores {
  return {
    kind,
    place,
    async open(migrations, given) {
      const store = await openStore(given ?? (await place()), migrations);
      onTestFinished(() => store.destroy());
      return store;
    },
  };
}

export const sqliteStores = storesAt("SQLite", async () => join(scratchDir(), "db"));
export const postgresStores = storesAt("PostgreSQL", emptyPostgres);

/** For the files that vitest.config.ts runs a second time, on PostgreSQL. */
export const projectStores = process.env.TEST_STORE === "postgres" ? postgresStores : sqliteStores;

export function onEachStore(body: (stores: Stores) => void) {
  describe("on SQLite", () => body(sqliteStores));
  describeWith([needsPostgres], "on PostgreSQL", () => body(postgresStores));
}
