import { statSync } from "node:fs";
import { join } from "node:path";
import { sql } from "kysely";
import { expect, test } from "vitest";
import { scratchDir } from "../../test/support/scratch.ts";
import { onEachStore, sqliteStores } from "../../test/support/stores.ts";
import { diskRoom, isDiskFull } from "./disk.ts";
import { openStore } from "./store.ts";

const table = (name: string) => ({
  up: (store) => store.schema.createTable(name).addColumn("value", "text").execute(),
});
const everyType = {
  one: {
    up: (store) =>
      store.schema
        .createTable("t")
        .addColumn("id", "integer", (column) => column.primaryKey().autoIncrement())
        .addColumn("whole", "integer")
        .addColumn("fraction", "double precision")
        .addColumn("words", "text")
        .addColumn("bytes", "blob")
        .execute(),
  },
};

onEachStore((stores) => {
  test("a migration that fails half-way leaves nothing behind, and can run again", async () => {
    const place = await stores.place();
    const broken = {
      up: (store) =>
        table("a")
          .up(store)
          .then(() => Promise.reject(new Error("cut off"))),
    };
    await expect(openStore(place, { one: broken })).rejects.toThrow("cut off");
    await stores.open({ one: table("a") }, place);
  });

  test("a store from a newer release is refused", async () => {
    const place = await stores.place();
    await stores.open({ one: table("a"), two: table("b") }, place);
    await expect(openStore(place, { one: table("a") })).rejects.toThrow(/cannot open the store .*: a newer release/);
  });

  test("every type comes back as it went in", async () => {
    const store = await stores.open(everyType);
    const rows = [
      { whole: Number.MAX_SAFE_INTEGER, fraction: 0.1 + 0.2, words: "é'\\ 😀", bytes: Buffer.from([0, 255, 92]) },
      { whole: -1, fraction: Number.NEGATIVE_INFINITY, words: "", bytes: Buffer.alloc(0) },
      { whole: null, fraction: Number.MIN_VALUE, words: null, bytes: null },
    ];
    await store.insertInto("t").values(rows).execute();
    expect(await store.selectFrom("t").selectAll().orderBy("id").execute()).toStrictEqual(
      rows.map((row, index) => ({ id: index + 1, ...row })),
    );
  });

  test("what one database would refuse is converted alike on both", async () => {
    const store = await stores.open(everyType);
    const bytes = new Uint8Array([1, 2, 3]).subarray(1);
    await store.insertInto("t").values({ whole: true, fraction: Number.NaN, words: "a\0b\ud800", bytes }).execute();
    const select = store.selectFrom("t").selectAll().where("whole", ">", 0.5);
    expect(await select.where("whole", "<", Number.POSITIVE_INFINITY).execute()).toEqual([
      { id: 1, whole: 1, fraction: null, words: "a b\ufffd", bytes: Buffer.from([2, 3]) },
    ]);
    const sums = sql`select count(*) as count, sum(whole) as sum, avg(whole) as mean, max(whole) > 0 as some from t`;
    expect((await sums.execute(store)).rows).toEqual([{ count: 1, sum: 1, mean: 1, some: 1 }]);
    await expect(sql`select ${new Date()}`.execute(store)).rejects.toThrow("cannot be stored");
  });

  test("callers take turns, so a transaction that reads and then writes loses nothing", async () => {
    const store = await stores.open(everyType);
    const addNext = () =>
      store.transaction().execute(async (transaction) => {
        const { length } = await transaction.selectFrom("t").select("id").execute();
        await transaction.insertInto("t").values({ whole: length }).execute();
      });
    await Promise.all(Array.from({ length: 20 }, addNext));
    const rows = await store.selectFrom("t").select("whole").orderBy("id").execute();
    expect(rows.map(({ whole }) => whole)).toEqual([...Array(20).keys()]);
  });

  test("only SQLite knows how much room there is", async () => {
    const room = diskRoom(await stores.open({}));
    if (stores.kind === "PostgreSQL") expect(room).toBeUndefined();
    else expect(room?.totalBytes).toBeGreaterThan(room?.freeBytes);
  });
});

test("a SQLite file is private, and a file that is none is refused by name", async () => {
  const dir = scratchDir({ text: "this is not a database, though it is long enough to be taken for the start of one" });
  await sqliteStores.open({}, join(dir, "db"));
  expect(statSync(join(dir, "db")).mode & 0o777).toBe(0o600);
  await expect(openStore(join(dir, "text"), {})).rejects.toThrow(/text: .*not a database/);
});

test("a full SQLite file is told from other failures, also inside a transaction", async () => {
  const store = await sqliteStores.open(everyType);
  await sql`pragma max_page_count = 20`.execute(store);
  const insert = (row) => store.transaction().execute((inside) => inside.insertInto("t").values(row).execute());
  expect(await insert({ bytes: Buffer.alloc(1e6) }).catch(isDiskFull)).toBe(true);
  expect(await insert({ absent: 1 }).catch(isDiskFull)).toBe(false);
});
