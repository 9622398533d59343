import { sql } from "kysely";
import { expect, test } from "vitest";
import { DAY, HOUR, MINUTE, START, sampleStand } from "../../../test/support/sample-stand.ts";
import { onEachStore, sqliteStores } from "../../../test/support/stores.ts";

const tiersOf = async ({ store }) =>
  (await store.selectFrom("sample_windows").select("tier").orderBy("tier").execute()).map(({ tier }) => tier);

onEachStore((stores) => {
  test("by default samples stay for 14 days, 5 minutes for 13 months and hours for ever", async () => {
    const stand = await sampleStand(stores);
    for (const [minute, value] of [0, 1, 2, 7].entries()) stand.add("n1", START + value * MINUTE, { "a.b": minute });
    const after = async (days: number) => {
      await stand.pass(START + days * DAY - stand.clock.now());
      const { resolution, series } = await stand.archive.query({ name: "a.b", since: START, until: START + HOUR });
      return [resolution, [...series[0].values], await tiersOf(stand)];
    };
    expect(await after(14)).toEqual(["raw", [0, 1, 2, 3], [1, 3, 5]]);
    expect(await after(14.1)).toEqual(["5m", [1, 3], [3, 5]]);
    const asked = { name: "a.b", since: START, until: START + HOUR };
    expect(await stand.archive.query({ ...asked, stepMs: 7 * MINUTE })).toMatchObject({ stepMs: 10 * MINUTE });
    expect(await after(396)).toEqual(["5m", [1, 3], [3, 5]]);
    expect(await after(398)).toEqual(["1h", [1.5], [5]]);
    expect(await after(3650)).toEqual(["1h", [1.5], [5]]);
  });

  test("the hour is rolled up by itself, and then no timer is left", async () => {
    const stand = await sampleStand(stores);
    await stand.clock.advance(2 * MINUTE);
    stand.add("n1", START, { "a.b": 1 });
    await stand.clock.advance(HOUR);
    await expect.poll(() => tiersOf(stand)).toEqual([1, 2, 4]);
    await stand.pass(0);
    expect(stand.clock.timers.size).toBe(0);
  });

  test("a round that comes after its hour's samples have expired fills the roll-ups, once", async () => {
    const stand = await sampleStand(stores);
    for (const minute of [0, 1]) stand.add("n1", START + minute * MINUTE, { "a.b": minute });
    await stand.pass(20 * DAY);
    for (let repeat = 0; repeat < 2; repeat++) {
      stand.add("n1", START, { "a.b": 0 });
      stand.add("n1", START + 30 * MINUTE, { "a.b": 8 });
      await stand.pass(HOUR);
      expect((await stand.read({ name: "a" }))["n1 a.b"].map(([, value]) => value)).toEqual([0.5, 8]);
      expect(await stand.read({ name: "a", stepMs: HOUR })).toEqual({ "n1 a.b": [[START, 3]] });
      expect(await tiersOf(stand)).toEqual([3, 5]);
    }
  });

  test("a clock that jumps years ahead deletes nothing for a day", async () => {
    const stand = await sampleStand(stores);
    stand.add("n1", START, { "a.b": 1 });
    stand.clock.stepWall(1000 * DAY);
    await stand.pass(HOUR);
    expect(await tiersOf(stand)).toEqual([1, 3, 5]);
    await stand.pass(DAY);
    expect(await tiersOf(stand)).toEqual([5]);
  });

  test("so does one that was set ahead while the head was stopped", async () => {
    const stand = await sampleStand(stores);
    stand.add("n1", START, { "a.b": 1 });
    await stand.archive.close();
    stand.clock.stepWall(1000 * DAY);
    stand.archive = await stand.open();
    await stand.pass(HOUR);
    expect(await tiersOf(stand)).toEqual([1, 3, 5]);
    await stand.pass(DAY);
    expect(await tiersOf(stand)).toEqual([5]);
  });
});

test("jobs that come and go leave nothing behind, and the file stops growing", async () => {
  const stand = await sampleStand(sqliteStores, { settings: { keep: { raw: "1d", "5m": "8d", "1h": "8d" } } });
  const pages = [];
  for (let turn = 0; turn < 20; turn++) {
    const jobs = Array.from({ length: 200 }, (_, job) => [`job.cpu{${1000 * (turn + 100) + job}}`, Math.sin(job)]);
    stand.add("n1", stand.clock.now(), Object.fromEntries(jobs));
    await stand.pass(4 * DAY);
    pages.push((await sql`pragma page_count`.execute(stand.store)).rows[0].page_count);
  }
  expect(pages.at(-1)).toBeLessThanOrEqual(pages[7] + 2);
  expect([await stand.count("sample_metrics"), await stand.count("sample_windows")]).toEqual([1, 3]);
});
