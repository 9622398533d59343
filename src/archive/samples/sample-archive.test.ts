import { expect, test } from "vitest";
import { DAY, HOUR, MINUTE, roundOf, SampleModel, START, sampleStand } from "../../../test/support/sample-stand.ts";
import { onEachStore } from "../../../test/support/stores.ts";
import { InputError } from "../../base/errors.ts";
import { archiveSettings } from "./settings.ts";

const ODD = [0, -0, Number.NaN, 1 / 0, -1 / 0, 5e-324, Number.MAX_VALUE, 0.1 + 0.2, 0.3, 2 ** 53, 1e15, -1.25, 0, 0];

const manyNames = (count: number, nameOf) =>
  Object.fromEntries(Array.from({ length: count }, (_, at) => [nameOf(at), at]));

onEachStore((stores) => {
  test("any double comes back at its millisecond: from memory, the journal, a part and the whole hour", async () => {
    const stand = await sampleStand(stores);
    const points = ODD.map((value, at) => [START + at * at * 1001, value]);
    for (const [time, value] of points) stand.add("n1", time, { "a.b": value });
    const expected = { "n1 a.b": points };
    expect(await stand.read({ name: "a" })).toEqual(expected);
    await stand.archive.durable();
    stand.archive = await stand.open();
    expect(await stand.read({ name: "a" })).toEqual(expected);
    for (const ms of [0, HOUR]) {
      await stand.pass(ms);
      expect([await stand.read({ name: "a" }), await stand.count("sample_journal")]).toEqual([expected, 0]);
    }
  });

  test("a name selects a group, a metric or a series, and names stay text", async () => {
    const stand = await sampleStand(stores);
    const odd = "fs.used{é'\"%,{x}}";
    stand.add("n10", START, { "fs.used{/}": 1, [odd]: 2, "fs.used_more": 3 });
    stand.add("n2", START, { "fs.used{/}": 4 });
    stand.add("n2", START, { "fsx.nul\0\ud800": 5 });
    await stand.restart();
    const found = async (name: string) => Object.keys(await stand.read({ name }));
    expect(await found("fs.used{/}")).toEqual(["n2 fs.used{/}", "n10 fs.used{/}"]);
    expect(await found(odd)).toEqual([`n10 ${odd}`]);
    expect([(await found("fs.used")).length, (await found("fs")).length, await found("f")]).toEqual([3, 4, []]);
    expect(await stand.archive.metricNames(new Set(["n2", "absent"]))).toEqual(["fs.used", "fsx.nul \ufffd"]);
  });

  test("a repeat changes nothing, and of two values for one time the first stays", async () => {
    const stand = await sampleStand(stores);
    stand.add("n1", START + MINUTE, { "a.b": 6 });
    for (const [turn, ms] of [0, 0, HOUR, 9 * DAY].entries()) {
      stand.add("n1", START, { "a.b": turn });
      await stand.pass(ms);
      expect(await stand.read({ name: "a.b", stepMs: HOUR })).toEqual({ "n1 a.b": [[START, 3]] });
    }
  });

  test("an hour that was stored in many parts is whole, and one commit serves many rounds", async () => {
    const stand = await sampleStand(stores);
    const model = new SampleModel();
    for (let part = 0; part < 7; part++) {
      const waiting = [0, 1, 2].map((node) => {
        const round = roundOf(`n${node}`, START + part * MINUTE, { "a.b": part * node });
        model.add(round);
        stand.archive.add(round);
        return stand.archive.durable();
      });
      await Promise.all(waiting);
      expect(await stand.count("sample_journal")).toBe(1);
      await stand.pass(MINUTE);
    }
    expect(await stand.count("sample_windows")).toBe(3);
    await model.check(stand.archive, { name: "a", since: START, until: START + HOUR });
  });

  test("a crowd of callers gets one commit a second, and a round that nobody waits for gets one too", async () => {
    const stand = await sampleStand(stores);
    const crowd = (time: number) =>
      [..."abcdef"].map((node) => {
        stand.add(node, time, { "a.b": 1 });
        return stand.archive.durable();
      });
    await Promise.all(crowd(START));
    const waiting = crowd(START + 1);
    await stand.clock.advance(900);
    waiting.push(...crowd(START + 2));
    await stand.clock.advance(100);
    await Promise.all(waiting);
    expect(await stand.count("sample_journal")).toBe(2);
    stand.add("a", START + 3, { "a.b": 1 });
    await stand.clock.advance(1000);
    await expect.poll(() => stand.count("sample_journal")).toBe(3);
  });

  test("a long chart of many nodes reads their stored join, and not each node", async () => {
    const stand = await sampleStand(stores);
    const model = new SampleModel();
    const send = (round) => {
      model.add(round);
      stand.archive.add(round);
    };
    await stand.clock.advance(10 * DAY + 3 * HOUR + 30 * MINUTE);
    for (const hour of [0, 1, 1.5, 5, 191, 192, 193, 241, 242, 243]) {
      for (let node = hour % 2 ? 3 : 0; node < 20; node++) {
        send(roundOf(`n${node}`, START + hour * HOUR, { "a.b": hour + node * node }));
      }
    }
    await stand.archive.compact();
    const query = { name: "a.b", since: START + HOUR, until: stand.clock.now(), range: true };
    const checkAll = async () => {
      for (const [hours, statistic, across] of [
        [2, "mean", "mean"],
        [1, "max", "sum"],
        [6, "min", "min"],
        [24, "max", "max"],
        [48, "mean", "sum"],
      ]) {
        await model.check(stand.archive, { ...query, stepMs: hours * HOUR, statistic, across });
      }
    };
    await checkAll();
    send(roundOf("n1", START + HOUR + 1, { "a.b": -50 }));
    await checkAll();
    await stand.archive.compact();
    const longWindows = stand.store.selectFrom("sample_windows").select("id").where("tier", "=", 5);
    await stand.store
      .updateTable("sample_chunks")
      .set("data", Buffer.of(0))
      .where("window_id", "in", longWindows)
      .execute();
    await checkAll();
    expect(stand.told).toEqual([]);
  });

  test("a damaged chunk is told of once and left out; the rest is read and rolled up", async () => {
    const stand = await sampleStand(stores);
    stand.add("n1", START, { "a.bad": 1, "a.good": 2 });
    await stand.pass(0);
    const { data } = await stand.store
      .selectFrom("sample_chunks")
      .selectAll()
      .where("metric_id", "=", 0)
      .executeTakeFirst();
    data[data.length - 5] ^= 1;
    await stand.store.updateTable("sample_chunks").set({ data }).where("metric_id", "=", 0).execute();
    expect(await stand.read({ name: "a" })).toEqual({ "n1 a.good": [[START, 2]] });
    await stand.pass(HOUR);
    expect(await stand.read({ name: "a", stepMs: HOUR })).toEqual({ "n1 a.good": [[START, 2]] });
    const chunk = `the raw chunk of a.bad from ${new Date(START).toISOString()} (window 1)`;
    const message = `${chunk} is damaged and left out: its checksum is wrong`;
    expect(stand.told).toEqual([{ type: "archive.damaged", severity: "warning", message }]);
  });

  test("a damaged journal keeps what came before the damage", async () => {
    const stand = await sampleStand(stores);
    for (const turn of [0, 1, 2]) {
      stand.add("n1", START + turn, { "a.b": turn });
      await stand.archive.durable();
    }
    await stand.store.updateTable("sample_journal").set("data", Buffer.of(1)).where("id", "=", 2).execute();
    stand.archive = await stand.open();
    await stand.restart();
    expect(await stand.read({ name: "a" })).toEqual({ "n1 a.b": [[START, 0]] });
    expect(stand.told).toMatchObject([{ message: expect.stringContaining("journal of samples, from entry 2 on") }]);
  });

  test("rounds beyond the limits are counted and told of once; others go on", async () => {
    const stand = await sampleStand(stores);
    for (const turn of [0, 1]) {
      stand.add("fast", START + 1000 * DAY, { "a.b": turn });
      stand.add("slow", turn, { "a.b": turn, "a.c": turn });
    }
    stand.add("slow", Number.NaN, { "a.b": 1 });
    stand.add(
      "wide",
      START,
      manyNames(20_001, (at) => `a.b{${at}}`),
    );
    stand.add(
      "wordy",
      START,
      manyNames(2001, (at) => `a.m${at}`),
    );
    stand.add("n1", START, { "a.b": 1 });
    expect(stand.archive.refused).toEqual({ ahead: 2, behind: 5, nodes: 0, metrics: 2001, series: 20_001 });
    expect(stand.told.map(({ type, node }) => `${type} ${node}`)).toEqual(
      ["fast", "slow", "wide", "wordy"].map((node) => `archive.refused ${node}`),
    );
    expect(stand.told[0].message).toMatch(/^samples of a are not archived: their time is more than 1h ahead/);
    expect([await stand.read({ name: "a" }), await stand.archive.metricNames()]).toEqual([
      { "n1 a.b": [[START, 1]] },
      ["a.b"],
    ]);
  });

  test("metrics can be left out, and the archive switched off, while it runs", async () => {
    const stand = await sampleStand(stores, { settings: { exclude: ["job", "fs.inodes", "net.*{veth*}"] } });
    const names = { "fs.inodes{/}": 1, "fs.used{/}": 2, "job.cpu{1}": 3, "net.in{veth1}": 4, "net.in{eth0}": 5 };
    stand.add("n1", START, names);
    expect(await stand.archive.metricNames()).toEqual(["fs.used", "net.in"]);
    stand.settings = archiveSettings();
    stand.add("n1", START + 1, names);
    stand.settings = archiveSettings({ enabled: "off" });
    stand.add("n1", START + 2, names);
    await stand.restart();
    expect(await stand.read({ name: "net", stepMs: 1 })).toEqual({
      "n1 net.in{eth0}": [START, START + 1].map((time) => [time, 5]),
      "n1 net.in{veth1}": [[START + 1, 4]],
    });
  });

  test("a query that is too large, or makes no sense, is refused", async () => {
    const stand = await sampleStand(stores);
    stand.add("n1", START, { "a.b": 1 });
    await expect(stand.read({ name: "a", stepMs: 1, across: "sum" })).rejects.toThrow(/more than 5000000 points/);
    for (const wrong of [{ stepMs: 0 }, { stepMs: 0.5 }, { across: "sum" }, { since: Number.NaN }]) {
      await expect(stand.read({ name: "a", ...wrong })).rejects.toThrow(InputError);
    }
    expect(await stand.read({ name: "a", until: START - DAY, stepMs: HOUR })).toEqual({});
    expect(await stand.read({ name: "a", since: -1 / 0, until: 1 / 0 })).toEqual({ "n1 a.b": [[START, 1]] });
  });
});

test("lifetimes read as people write them, and must not shorten from raw to hourly", () => {
  const { keep } = archiveSettings({ keep: { raw: "2 Weeks", "5m": "1y", "1h": "For ever" } });
  expect(keep).toEqual({ raw: 14 * DAY, "5m": 366 * DAY, "1h": Number.POSITIVE_INFINITY });
  expect(() => archiveSettings({ keep: { "5m": "13m" } })).toThrow(/`m` is minutes/);
  expect(() => archiveSettings({ keep: { raw: "2y" } })).toThrow(/at least as long as `raw`/);
});
