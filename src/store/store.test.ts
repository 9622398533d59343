import { statSync } from "node:fs";
import { join } from "node:path";
import { sql } from "kysely";
import { expect, test } from "vitest";
import { scratchDir } from "../../test/support/scratch.ts";
import { openStore } from "./store.ts";

const table = (name: string) => ({
  up: (store) => store.schema.createTable(name).addColumn("value", "text").execute(),
});

test("a migration that fails half-way leaves nothing behind, and can run again", async () => {
  const path = join(scratchDir(), "db");
  const broken = {
    up: (store) =>
      table("a")
        .up(store)
        .then(() => Promise.reject(new Error("cut off"))),
  };
  await expect(openStore(path, { one: broken })).rejects.toThrow("cut off");
  await (await openStore(path, { one: table("a") })).destroy();
  expect(statSync(path).mode & 0o777).toBe(0o600);
});

test("a store from a newer release, or a file that is none, is refused by name", async () => {
  const dir = scratchDir({ text: "this is not a database, though it is long enough to be taken for the start of one" });
  await (await openStore(join(dir, "db"), { one: table("a"), two: table("b") })).destroy();
  await expect(openStore(join(dir, "db"), { one: table("a") })).rejects.toThrow(/db: a newer release/);
  await expect(openStore(join(dir, "text"), {})).rejects.toThrow(/text: .*not a database/);
});

test("values that would abort libsql are converted or refused", async () => {
  const store = await openStore(join(scratchDir(), "db"), {});
  expect((await sql`select ${true} as flag, length(${Buffer.from("abc")}) as size`.execute(store)).rows).toEqual([
    { flag: 1, size: 3 },
  ]);
  await expect(sql`select ${new Date()}`.execute(store)).rejects.toThrow("cannot be stored");
  await store.destroy();
});
