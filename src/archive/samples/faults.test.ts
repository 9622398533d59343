import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { buildSync } from "esbuild";
import { sql } from "kysely";
import { expect, onTestFinished, test } from "vitest";
import { REPOSITORY } from "../../../test/support/peers.ts";
import { DAY, HOUR, MINUTE, roundOf, SampleModel, START, sampleStand } from "../../../test/support/sample-stand.ts";
import { scratchDir } from "../../../test/support/scratch.ts";
import { onEachStore, sqliteStores } from "../../../test/support/stores.ts";
import { archiveSettings } from "./settings.ts";

/** Reopens the archive on a store whose statements fail, once `allowed` have passed. */
async function withFaults(stand, error = new Error("connection refused")) {
  const faults = { allowed: Number.POSITIVE_INFINITY };
  const transformQuery = ({ node }) => {
    if (faults.allowed-- <= 0) throw error;
    return node;
  };
  stand.archive = await stand.open(stand.store.withPlugin({ transformQuery, transformResult: ({ result }) => result }));
  return faults;
}

const typesOf = ({ told }) => told.map(({ type, severity }) => `${severity} ${type}`);
const valuesOf = async (stand) => (await stand.read({ name: "a.b" }))["n1 a.b"].map(([, value]) => value);

/** Steps the clock until the condition holds. */
const until = (stand, stepMs: number, condition: () => boolean) =>
  expect.poll(() => stand.clock.advance(stepMs).then(condition), { interval: 5, timeout: 20_000 }).toBe(true);

/** A round is lost while the archive is stopped, and it resumes once `mend` has been called. */
async function expectStopAndResume(stand, mend: () => unknown) {
  stand.add("n1", START, { "a.b": 1 });
  await stand.archive.durable();
  expect(typesOf(stand)).toEqual(["critical archive.stopped"]);
  stand.add("n1", START + 1, { "a.b": 2 });
  await stand.archive.durable();
  await stand.clock.advance(MINUTE);
  await mend();
  await until(stand, 10_000, () => stand.told.length > 1);
  stand.add("n1", START + 2, { "a.b": 3 });
  await stand.archive.durable();
  stand.archive = await stand.open();
  await stand.restart();
  expect(await valuesOf(stand)).toEqual([1, 3]);
  expect(stand.told.slice(1)).toMatchObject([{ type: "archive.resumed", message: expect.stringMatching(/1 sample$/) }]);
}

test("it stops while the disk still has room for repairs", async () => {
  const stand = await sampleStand(sqliteStores, { settings: { leave_free: "100P" } });
  await expectStopAndResume(stand, () => Object.assign(stand, { settings: archiveSettings({ leave_free: "1K" }) }));
  expect(stand.told[0].message).toMatch(/the store's disk is full \(.* are free, and the archive leaves 100 PiB\)/);
});

test("it stops when SQLite can grow no further", async () => {
  const stand = await sampleStand(sqliteStores);
  await sql`pragma max_page_count = 1`.execute(stand.store);
  stand.add("n1", START, { [`long.name{${"x".repeat(9000)}}`]: 1 });
  await expectStopAndResume(stand, () => sql`pragma max_page_count = 1000000`.execute(stand.store));
});

const WRITER = `
  import { SampleArchive } from "./sample-archive.ts";
  import { sampleMigrations } from "./tables.ts";
  import { silentLog as log } from "../../base/log.ts";
  import { systemClock } from "../../base/clock.ts";
  import { openStore } from "../../store/store.ts";
  const [place, first] = process.argv.slice(2);
  openStore(place, sampleMigrations).then(async (store) => {
    const clock = { ...systemClock, now: () => ${START + 13 * DAY} };
    const archive = await SampleArchive.open({ store, clock, log, events: { record() {} }, mostHeld: 20_000 });
    const names = ["a.b", "a.c"];
    for (let turn = Number(first); ; turn++) {
      for (let node = 0; node < 5; node++) {
        archive.add({ node: "n" + node, group: "a", time: ${START} + turn * 120_000, names, values: [turn, node] });
      }
      await archive.durable();
      console.log(turn);
    }
  });`;

onEachStore((stores) => {
  test("it stops when the database says that its disk is full", async () => {
    const stand = await sampleStand(stores);
    const faults = await withFaults(stand, Object.assign(new Error("could not extend file"), { code: "53100" }));
    faults.allowed = 0;
    await expectStopAndResume(stand, () => Object.assign(faults, { allowed: Number.POSITIVE_INFINITY }));
  });

  test("a store that is away for a while holds back the acknowledgement, and nothing is lost", async () => {
    const stand = await sampleStand(stores);
    const faults = await withFaults(stand);
    faults.allowed = 0;
    let isDurable = false;
    stand.add("n1", START, { "a.b": 1 });
    stand.archive.durable().then(() => {
      isDurable = true;
    });
    await stand.clock.advance(MINUTE);
    stand.add("n1", START + 1, { "a.b": 2 });
    expect(isDurable).toBe(false);
    faults.allowed = Number.POSITIVE_INFINITY;
    await until(stand, 1000, () => isDurable);
    await stand.restart();
    expect([await valuesOf(stand), stand.told]).toEqual([[1, 2], []]);
  });

  test.each(["time", "memory"])("a store that stays away is given up for want of %s", async (limit) => {
    const stand = await sampleStand(stores, { mostHeld: 1000 });
    (await withFaults(stand)).allowed = 0;
    stand.add("n1", START, { "a.b": 1 });
    const waiting = stand.archive.durable();
    await stand.clock.advance(limit === "time" ? 6 * MINUTE : 0);
    for (let turn = 1; limit === "memory" && turn < 1000; turn++) stand.add("n1", START + turn, { "a.b": 1 });
    await waiting;
    expect(typesOf(stand)).toEqual(["critical archive.stopped"]);
    expect(stand.told[0].message).toMatch(limit === "time" ? /failed for 5m \(connection refused/ : /too far behind/);
  });

  test("upkeep that is cut off at any statement loses and doubles nothing", async () => {
    const stand = await sampleStand(stores);
    const model = new SampleModel();
    // More metrics than one transaction moves, in one of the rounds.
    const wide = roundOf("n0", START, Object.fromEntries(Array.from({ length: 201 }, (_, at) => [`a.m${at}`, at])));
    model.add(wide);
    stand.archive.add(wide);
    await stand.pass(2 * HOUR);
    for (let allowed = 0, isDone = false; !isDone; allowed++) {
      const faults = await withFaults(stand);
      await stand.archive.compact();
      const round = roundOf(`n${allowed % 3}`, START + allowed * MINUTE, { "a.m0": allowed, "a.m200": allowed });
      model.add(round);
      stand.archive.add(round);
      await stand.archive.durable();
      faults.allowed = allowed;
      isDone = await stand.archive.compact().then(
        () => true,
        () => false,
      );
      if (isDone) faults.allowed = Number.POSITIVE_INFINITY;
    }
    for (const stepMs of [undefined, 5 * MINUTE, HOUR]) {
      await model.check(stand.archive, { name: "a", since: START, until: START + DAY, stepMs });
    }
  });

  test("kill -9 loses no round that was durable, and doubles none that is sent again", async () => {
    const place = await stores.place();
    const outfile = join(scratchDir(), "writer.cjs");
    const stdin = { contents: WRITER, resolveDir: import.meta.dirname };
    buildSync({ stdin, outfile, bundle: true, platform: "node", packages: "external", logLevel: "error" });
    let durable = -1;
    for (const turns of [31, 44]) {
      const env = { NODE_PATH: join(REPOSITORY, "node_modules") };
      const first = Math.max(durable - 3, 0);
      const writer = spawn(process.execPath, [outfile, place, `${first}`], {
        env,
        stdio: ["ignore", "pipe", "inherit"],
      });
      onTestFinished(() => void writer.kill("SIGKILL"));
      const exit = once(writer, "exit");
      for await (const line of createInterface(writer.stdout)) {
        durable = Number(line);
        if (durable === first + turns) writer.kill("SIGKILL");
      }
      expect(await exit).toEqual([null, "SIGKILL"]);
    }
    const stand = await sampleStand(stores, { place });
    await stand.pass(13 * DAY);
    const kept = await valuesOf(stand);
    expect(kept.length).toBeGreaterThan(durable);
    const model = new SampleModel();
    for (const turn of kept.keys()) {
      for (let node = 0; node < 5; node++) {
        model.add(roundOf(`n${node}`, START + turn * 2 * MINUTE, { "a.b": turn, "a.c": node }));
      }
    }
    for (const stepMs of [undefined, 5 * MINUTE, 2 * HOUR]) {
      await model.check(stand.archive, { name: "a", since: START, until: START + 13 * DAY, stepMs });
    }
  });
});
