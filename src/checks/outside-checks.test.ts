import { expect, test } from "vitest";
import { ManualClock } from "../../test/support/manual-clock.ts";
import { projectStores } from "../../test/support/stores.ts";
import { EventLog, eventMigrations } from "../archive/event-log.ts";
import { silentLog } from "../base/log.ts";
import { findingMigrations, OutsideChecks } from "./outside-checks.ts";

async function stand() {
  const clock = new ManualClock();
  const store = await projectStores.open({ ...eventMigrations, ...findingMigrations });
  const events = new EventLog(store, clock, silentLog);
  const options = { store, events, clock, log: silentLog, changed() {} };
  const self = {
    clock,
    checks: await OutsideChecks.load(options),
    /** Gives the debounced status after each. */
    report: (...statuses: string[]) =>
      statuses.map((status) => {
        self.checks.take({ node: "n1", validMs: 60_000, results: [{ id: "fan", status, message: status }] });
        return self.checks.of("n1")[0].status;
      }),
    async restart() {
      await clock.advance(0);
      self.checks = await OutsideChecks.load(options);
    },
    async types() {
      await clock.advance(0);
      return (await events.find({ node: "n1" })).map(({ type }) => type);
    },
  };
  return self;
}

test("findings are debounced, and a fault outlasts a restart and an unreadable source", async () => {
  const head = await stand();
  expect(head.report("critical", "ok", "critical", "critical")).toEqual(["ok", "ok", "ok", "critical"]);
  await head.restart();
  expect(head.checks.of("n1")).toMatchObject([{ status: "critical", latest: "unknown" }]);
  expect(head.report("unknown", "ok", "ok", "ok")).toEqual(["critical", "critical", "critical", "ok"]);
  expect(await head.types()).toEqual(["check.failed", "check.cleared"]);
  await head.restart();
  expect(head.checks.of("n1")).toEqual([]);
});

test("one that is no longer reported, or that a person clears, is withdrawn", async () => {
  const head = await stand();
  head.report("warning", "warning");
  await head.clock.advance(60_001);
  head.checks.expire();
  expect(head.checks.of("n1")).toEqual([]);
  head.report("critical", "critical");
  expect(head.checks.clear("n1", "cleared")).toEqual(["fan"]);
  expect(await head.types()).toEqual(["check.warning", "check.cleared", "check.failed", "check.cleared"]);
});
