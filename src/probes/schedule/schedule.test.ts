import { sql } from "kysely";
import { expect, test } from "vitest";
import { DAY, HOUR, MINUTE, ScheduleStand, SECOND, SETTLE_MS } from "../../../test/support/schedule-stand.ts";
import { ProbeResults } from "../results.ts";

const ALPHA = { services: ["alpha"] };
const NEVER = Number.POSITIVE_INFINITY;
const states = (stand: ScheduleStand) => stand.desk.list().map(({ state, why }) => `${state} ${why}`.trim());
const leftJobs = (stand: ScheduleStand) => stand.jobs.filter(({ isForgotten }) => !isForgotten);
const many = (count: number) => Array.from({ length: count }, (_, index) => `site${index}`);

test("without services nothing is read or submitted", async () => {
  const stand = await ScheduleStand.up({});
  await stand.clock.advance(DAY);
  expect([stand.reads.most, stand.jobs, stand.desk.list()]).toEqual([0, [], []]);
});

test("env runs hourly, simple every six hours and complex daily, with the published flavours", async () => {
  const stand = await ScheduleStand.up(ALPHA);
  await stand.clock.advance(SETTLE_MS - 1);
  expect([stand.reads.most, states(stand)]).toEqual([0, ["due", ...Array(2).fill("blocked env has yet to run")]]);
  await stand.clock.advance(DAY + 10 * MINUTE);
  expect(stand.starts("env")).toEqual(Array.from({ length: 25 }, (_, hour) => hour * 60));
  expect(stand.starts("simple")).toEqual([0, 360, 720, 1080, 1440]);
  expect(stand.starts("complex")).toEqual([0, 1440]);
  expect(new Set(stand.published.map(({ status }) => status))).toEqual(new Set(["OK"]));
  expect(stand.jobs[0].flavours).toEqual(["openmpi"]);
  expect([leftJobs(stand), await stand.eventTypes()]).toEqual([[], []]);
  expect((await sql`select * from probe_runs`.execute(stand.store)).rows).toEqual([]);
});

test.each(["CRITICAL", "UNKNOWN"] as const)("no job is sent while env is %s; WARNING lets them go", async (status) => {
  const stand = await ScheduleStand.up(ALPHA);
  stand.world.env = status;
  await stand.clock.advance(40 * MINUTE);
  expect([stand.starts("env"), stand.jobs]).toEqual([[0, 15, 30], []]);
  expect(states(stand)[1]).toBe(`blocked env is ${status}`);
  stand.world.env = "WARNING";
  await stand.clock.advance(10 * MINUTE);
  expect([stand.starts("simple"), stand.starts("complex")]).toEqual([[45], [45]]);
});

test("a failure is told once and retried sooner, and complex follows a simple that passes again", async () => {
  const stand = await ScheduleStand.up(ALPHA);
  stand.world.isBroken = true;
  await stand.clock.advance(50 * MINUTE);
  stand.world.isBroken = false;
  await stand.clock.advance(2 * HOUR);
  expect(stand.statuses("simple")).toEqual(["CRITICAL", "CRITICAL", "OK"]);
  expect([stand.starts("simple"), stand.starts("complex")]).toEqual([
    [0, 31, 62],
    [0, 63],
  ]);
  expect((await stand.eventTypes()).filter((event) => event.endsWith("simple"))).toEqual([
    "check.failed probe:alpha:simple",
    "check.cleared probe:alpha:simple",
  ]);
});

test("timeouts in a row are counted across a restart, and their jobs are cancelled", async () => {
  const stand = await ScheduleStand.up({
    ...ALPHA,
    simple: { every: "1h", timeout: "10m" },
    complex: { every: "1h", timeout: "10m" },
  });
  stand.world.jobMs = NEVER;
  await stand.clock.advance(30 * MINUTE);
  await stand.stop();
  await stand.start();
  await stand.clock.advance(45 * MINUTE);
  expect([stand.statuses("simple"), stand.statuses("complex")]).toEqual([
    ["WARNING", "CRITICAL"],
    ["WARNING", "WARNING"],
  ]);
  expect(stand.jobs).toMatchObject(Array(4).fill({ state: "cancelled", isForgotten: true }));
});

test("a head that dies before or after any call of the broker has one job and one result", async () => {
  let deaths = 0;
  for (let isOver = false; !isOver; deaths++) {
    const stand = await ScheduleStand.up({ ...ALPHA, complex: "off" });
    let calls = 0;
    stand.aroundCall = () => (calls++ === deaths ? new Promise(() => {}) : undefined);
    await stand.clock.advance(3 * MINUTE);
    isOver = calls <= deaths;
    stand.aroundCall = () => {};
    await stand.stop();
    await stand.start();
    await stand.clock.advance(3 * MINUTE);
    expect([stand.jobs.length, stand.statuses("simple"), leftJobs(stand)], `at ${deaths}`).toEqual([1, ["OK"], []]);
  }
  expect(deaths).toBeGreaterThan(12);
});

test("a restart repeats no run and no event, and the results stand at once", async () => {
  const stand = await ScheduleStand.up(ALPHA);
  stand.world.isBroken = true;
  await stand.clock.advance(5 * MINUTE);
  const before = [stand.recorder.latest.current(), await stand.eventTypes(), stand.readings.latest("@head")];
  await stand.stop();
  await stand.start();
  await stand.clock.advance(5 * MINUTE);
  expect(stand.recorder.latest.current()).toEqual(expect.arrayContaining(before[0]));
  expect([await stand.eventTypes(), stand.readings.latest("@head")]).toEqual(before.slice(1));
  expect(stand.published).toHaveLength(3);
});

test("a downtime cancels what is under way without a result, and probing goes on at its end", async () => {
  const downtime = { site: "alpha", start: "2030-01-01T00:10Z", end: "2030-01-01T03:00Z", reason: "new switch" };
  const stand = await ScheduleStand.up({ ...ALPHA, downtimes: [downtime] });
  stand.world.jobMs = HOUR;
  await stand.clock.advance(10 * MINUTE + SECOND);
  expect(stand.jobs).toMatchObject(Array(2).fill({ state: "cancelled", isForgotten: true }));
  expect(states(stand)).toEqual(Array(3).fill("downtime new switch"));
  await stand.clock.advance(4 * HOUR);
  expect([stand.starts("env"), stand.starts("simple")]).toEqual([[0, 180, 240], [180]]);
});

test("an operator's run goes ahead in a downtime and after a failed env, but is not doubled", async () => {
  const downtimes = [{ site: "alpha", start: "2029-01-01T00:00Z", end: "2031-01-01T00:00Z" }];
  const stand = await ScheduleStand.up({ ...ALPHA, downtimes, complex: "off" });
  stand.world.env = "CRITICAL";
  expect(stand.desk.run({ service: "ALPHA" }, "ann")).toMatchObject(Array(2).fill({ state: "running" }));
  await stand.clock.advance(10 * SECOND);
  stand.desk.run({ service: "alpha", probes: ["simple", "complex"] }, "ann");
  await stand.clock.advance(5 * MINUTE);
  expect(stand.published.map(({ probe, status }) => `${probe} ${status}`)).toEqual([
    "env CRITICAL",
    "simple OK",
    "complex OK",
  ]);
  expect(() => stand.desk.run({ service: "alpah" }, "ann")).toThrow(
    "no service called alpah is probed; did you mean alpha?",
  );
});

test("a service that is taken out, or a probe that is switched off, leaves no job, verdict or finding", async () => {
  const stand = await ScheduleStand.up({ services: ["alpha", "beta"] });
  stand.world.isBroken = true;
  await stand.clock.advance(5 * MINUTE);
  stand.world.jobMs = NEVER;
  await stand.clock.advance(30 * MINUTE);
  expect(leftJobs(stand)).toHaveLength(2);
  await stand.configure({ services: ["alpha"], simple: "off" });
  await stand.clock.advance(SECOND);
  expect(leftJobs(stand)).toEqual([]);
  expect(stand.recorder.latest.current().map(({ site, probe }) => `${site} ${probe}`)).toEqual([
    "alpha env",
    "alpha complex",
  ]);
  expect((await stand.eventTypes()).filter((event) => event.startsWith("check.cleared"))).toHaveLength(3);
  expect(await stand.desk.history({ service: "Beta", limit: 10 })).toHaveLength(3);
});

test("a service beyond the broker's reach is UNKNOWN for its job probes, and raises no alarm for that", async () => {
  const stand = await ScheduleStand.up({ services: [{ site: "far", host: "ce.far.example" }] });
  await stand.clock.advance(7 * HOUR);
  expect([stand.statuses("simple"), stand.statuses("complex")]).toEqual([["UNKNOWN", "UNKNOWN"], ["UNKNOWN"]]);
  expect(stand.desk.list("ce.far.example")[1].result?.summary).toContain("the broker has no way to reach far");
  expect([stand.jobs, await stand.eventTypes()]).toEqual([[], []]);
});

test("hundreds of services are probed within the limits, and waiting complex jobs hold up no simple one", async () => {
  const stand = await ScheduleStand.up({ services: many(200), max_reads: 12, max_jobs: 20, simple: { timeout: "1m" } });
  stand.world.jobMs = NEVER;
  let mostOpen = 0;
  stand.aroundCall = () => {
    mostOpen = Math.max(mostOpen, stand.jobs.filter(({ state }) => state === "scheduled").length);
  };
  await stand.clock.advance(12 * MINUTE);
  expect([stand.reads.most, mostOpen]).toEqual([12, 40]);
  expect([stand.statuses("env").length, stand.statuses("simple").length]).toEqual([200, 200]);
  expect(leftJobs(stand).map(({ probe }) => probe)).toEqual(Array(20).fill("complex"));
});

test("a job that cannot be removed yet holds up no run, and is removed once it can be", async () => {
  const stand = await ScheduleStand.up({ ...ALPHA, simple: "10m", complex: "off" });
  stand.world.canClean = false;
  await stand.clock.advance(25 * MINUTE);
  expect([stand.starts("simple"), leftJobs(stand).length]).toEqual([[0, 10, 20], 3]);
  stand.world.canClean = true;
  await stand.clock.advance(2 * MINUTE);
  expect(leftJobs(stand)).toEqual([]);
});

test("while the store or the broker fails nothing is submitted or lost, and the list says so", async () => {
  const stand = await ScheduleStand.up({ ...ALPHA, complex: "off" });
  await sql`alter table probe_runs rename to away`.execute(stand.store);
  await stand.clock.advance(5 * MINUTE);
  stand.aroundCall = () => Promise.reject(new Error("no lease"));
  await sql`alter table away rename to probe_runs`.execute(stand.store);
  await stand.clock.advance(5 * MINUTE);
  expect([stand.jobs, states(stand)[1]]).toEqual([[], "running held up: no lease"]);
  stand.aroundCall = () => {};
  await stand.clock.advance(5 * MINUTE);
  expect(stand.statuses("simple")).toEqual(["OK"]);
});

test("attributes that make no job, and a service that is published nowhere, are UNKNOWN with the cause", async () => {
  const stand = await ScheduleStand.up({ services: ["alpha", "far"], attributes: "Account = ;" });
  await stand.clock.advance(MINUTE);
  expect(stand.desk.list("alpha")[1].result).toMatchObject({
    status: "UNKNOWN",
    summary: expect.stringMatching(/^attributes:1:/),
  });
  expect(stand.desk.list("far")[0].result?.summary).toMatch(/^nothing says where far is published/);
});

test("UNKNOWN takes no failure out of the ads, after a restart either, and is tried again after a reload", async () => {
  const stand = await ScheduleStand.up({ ...ALPHA, env: "off", complex: "off" });
  const standing = () => stand.recorder.standing().map(({ status }) => status);
  stand.world.isBroken = true;
  await stand.clock.advance(5 * MINUTE);
  await stand.configure({ ...ALPHA, env: "off", complex: "off", attributes: "=" });
  await stand.clock.advance(30 * MINUTE);
  await stand.stop();
  await stand.start();
  expect(standing()).toEqual(["UNKNOWN", "CRITICAL"]);
  expect(stand.recorder.standing()).toBe(stand.recorder.standing());
  await stand.clock.advance(MINUTE);

  stand.world.isBroken = false;
  await stand.configure({ ...ALPHA, env: "off", complex: "off", services: [{ site: "alpha", flavours: "openmpi" }] });
  await stand.clock.advance(2 * MINUTE);
  expect([standing(), stand.statuses("simple")]).toEqual([["OK"], ["CRITICAL", "UNKNOWN", "UNKNOWN", "OK"]]);
});

test("a wall clock that is set back costs one early run, and the new results count", async () => {
  const stand = await ScheduleStand.up(ALPHA);
  await stand.clock.advance(5 * MINUTE);
  stand.clock.stepWall(-365 * DAY);
  stand.world.isBroken = true;
  await stand.clock.advance(10 * MINUTE);
  expect(stand.statuses("simple")).toEqual(["OK", "CRITICAL"]);
  expect(stand.desk.list()[1].result?.status).toBe("CRITICAL");
});

test("each measurement is one point of history, while all stand as the latest readings", async () => {
  const stand = await ScheduleStand.up(ALPHA);
  await stand.clock.advance(3 * HOUR);
  const latency = "probe.latency_seconds{alpha/simple/openmpi}";
  expect(stand.rounds.filter(({ names }) => names.includes(latency))).toHaveLength(1);
  expect(stand.readings.latest("@head")).toMatchObject({ [latency]: 0.00002, "probe.status{alpha/env}": 0 });
});

test("a result runs out once the next is overdue, and is deleted when it is old", async () => {
  const stand = await ScheduleStand.up({ ...ALPHA, simple: "off", complex: "off" });
  await stand.clock.advance(MINUTE);
  const current = stand.recorder.latest.current();
  stand.world.envMs = NEVER;
  await stand.clock.advance(90 * MINUTE);
  expect(stand.recorder.latest.current()).toBe(current);
  await stand.clock.advance(3 * MINUTE);
  expect([stand.recorder.latest.current(), stand.desk.list()[0].expired]).toEqual([[], true]);
  expect(stand.readings.latest("@head")).toEqual({});

  const results = new ProbeResults(stand.store);
  const endedAt = Date.parse(current[0].endedAt);
  await results.expire(endedAt, new AbortController().signal);
  expect(await results.marks(endedAt + HOUR, endedAt + DAY)).toMatchObject([{ site: "alpha", status: "OK", endedAt }]);
  await results.expire(endedAt + 1, new AbortController().signal);
  expect(await results.latest()).toEqual([]);
});
