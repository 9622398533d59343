import { expect, test } from "vitest";
import { ManualClock } from "../../test/support/manual-clock.ts";
import { checkState } from "../../test/support/repair-stand.ts";
import { projectStores } from "../../test/support/stores.ts";
import { EventLog, eventMigrations } from "../archive/event-log.ts";
import { silentLog } from "../base/log.ts";
import { loadNodeRecords, nodeMigrations } from "./node-records.ts";
import { Roster } from "./roster.ts";

async function stand() {
  const clock = new ManualClock();
  const store = await projectStores.open({ ...eventMigrations, ...nodeMigrations });
  const events = new EventLog(store, clock, silentLog);
  const options = { store, events, clock, log: silentLog, intervalMs: () => 10_000, changed() {} };
  const self = {
    clock,
    roster: new Roster([], options),
    report(checks, settingsVersion = "v1", clockMs = 0) {
      self.roster.takeReport({ sender: "n1", incarnation: "a", payload: { settingsVersion, clockMs, checks } }, "v1");
    },
    statuses: () => self.roster.currentChecks("n1")?.map(({ status }) => status),
    async types() {
      await clock.advance(0);
      return (await events.find({})).map(({ type }) => type);
    },
    async restartHead() {
      await clock.advance(0);
      self.roster = new Roster(await loadNodeRecords(store), options);
    },
  };
  return self;
}

const fresh = (status: string) => ({ ...checkState("scratch", status), settled: false });

test("a fault survives restarts of head and agent, and clears only after enough good rounds", async () => {
  const head = await stand();
  head.report([checkState("scratch", "critical")]);
  await head.restartHead();
  expect(head.statuses()).toBeUndefined();
  head.report([], "");
  expect(head.statuses()).toBeUndefined();
  for (const state of [fresh("unknown"), fresh("ok"), checkState("scratch", "unknown")]) {
    head.report([state]);
    expect(head.statuses()).toEqual(["critical"]);
  }
  head.report([checkState("scratch", "ok")]);
  expect(head.statuses()).toEqual(["ok"]);
  expect(await head.types()).toEqual(["check.cleared"]);
});

test("a fault ends when its check is removed, but not while the agent has old settings", async () => {
  const head = await stand();
  head.report([checkState("scratch", "critical")]);
  head.report([], "v0");
  expect(head.statuses()).toEqual(["critical"]);
  head.report([]);
  expect(head.statuses()).toEqual([]);
});

test("an agent with old settings and ever new checks is remembered within a bound, faults first", async () => {
  const head = await stand();
  head.report([checkState("scratch", "critical")]);
  for (const batch of "abcd") {
    const checks = Array.from({ length: 1000 }, (_, index) => checkState(batch + index, "ok"));
    head.report(checks, "v0");
  }
  expect(head.statuses()).toHaveLength(2000);
  expect(head.statuses()).toContain("critical");
  await head.types();
});

test("a report that was overtaken on its way does not bring back the past", async () => {
  const head = await stand();
  head.report([checkState("scratch", "ok")], "v1", 60_000);
  head.report([checkState("scratch", "critical")], "v1", 10_000);
  expect(head.statuses()).toEqual(["ok"]);
  await head.types();
});

test("silence is measured on the monotonic clock, and announced once", async () => {
  const head = await stand();
  await head.clock.advance(1);
  head.report([checkState("scratch", "ok")]);
  head.clock.stepWall(86_400_000);
  await head.clock.advance(32_000);
  expect(head.statuses()).toEqual(["ok"]);
  await head.clock.advance(1);
  expect(head.statuses()).toBeUndefined();
  for (let time = 0; time < 2; time++) head.roster.noticeSilence(true, () => false);
  head.report([]);
  expect(await head.types()).toEqual(["agent.silent", "agent.returned"]);
});

test("no node is blamed for silence when it is powered down, or when the head has no bus", async () => {
  const head = await stand();
  head.report([]);
  await head.clock.advance(100_000);
  head.roster.noticeSilence(false, () => false);
  expect(await head.types()).toEqual([]);
  await head.clock.advance(100_000);
  head.roster.noticeSilence(true, () => true);
  expect(await head.types()).toEqual(["agent.asleep"]);
});

test("a new boot is noticed across a restart of the head", async () => {
  const head = await stand();
  const boot = (id: string) =>
    head.roster.takeFacts({
      sender: "n1",
      incarnation: "a",
      sequence: 1,
      type: "fact.system",
      payload: { boot_id: id },
    });
  boot("one");
  await head.restartHead();
  boot("one");
  boot("two");
  expect(await head.types()).toEqual(["agent.booted"]);
});

test("facts from the spool count only if they are the running agent's latest", async () => {
  const head = await stand();
  head.report([]);
  const replay = (incarnation: string, sequence: number, kernel: string) => {
    head.roster.takeFacts({
      sender: "n1",
      type: "fact.system",
      incarnation,
      sequence,
      payload: { kernel },
      replayed: true,
    });
    return head.roster.record("n1").facts["system.kernel"];
  };
  expect([replay("a", 5, "new"), replay("a", 2, "older"), replay("earlier", 9, "oldest")]).toEqual([
    "new",
    "new",
    "new",
  ]);
  await head.types();
});
