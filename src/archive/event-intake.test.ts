import { sql } from "kysely";
import { expect, test, vi } from "vitest";
import { ManualClock } from "../../test/support/manual-clock.ts";
import { projectStores } from "../../test/support/stores.ts";
import { silentLog } from "../base/log.ts";
import { EventIntake } from "./event-intake.ts";
import { EventLog, eventMigrations } from "./event-log.ts";

const event = (message: string) => ({ type: "check.failed", severity: "critical", message });
const from = (sender: string) => ({
  type: "event.x",
  time: 0,
  sender,
  incarnation: "a",
  sequence: 1,
  payload: event(""),
});

async function stand() {
  const store = await projectStores.open(eventMigrations);
  const clock = new ManualClock();
  const events = new EventLog(store, clock, silentLog);
  const heard = [];
  events.listen((stored) => heard.push(stored));
  return { store, clock, events, heard, intake: new EventIntake(events, clock, silentLog) };
}

test("the events of 2,000 nodes share one commit, and are heard and followed in their order", async () => {
  const { store, events, heard, intake } = await stand();
  const transactions = vi.spyOn(store, "transaction");
  const nodes = Array.from({ length: 2000 }, (_, index) => `n${index}`);
  for (const node of nodes) await intake.take(from(node));
  await intake.durable();
  expect(transactions).toHaveBeenCalledOnce();
  expect(heard.map(({ node }) => node)).toEqual(nodes);
  expect(await events.find({ after: 0, limit: 5000 })).toEqual(heard);
});

test("a change that fails takes only its own events with it", async () => {
  const { events, heard } = await stand();
  const commits = await Promise.allSettled([
    events.commit([event("before")]),
    events.commit([event("lost")], (transaction) => sql`select from absent`.execute(transaction)),
    events.commit([event("after")]),
  ]);
  expect(commits.map(({ status }) => status)).toEqual(["fulfilled", "rejected", "fulfilled"]);
  expect(heard.map(({ message }) => message)).toEqual(["before", "after"]);
  expect(await events.find({})).toEqual(heard);
});

test("while the store fails, events wait unacknowledged up to a limit, and are stored when it is back", async () => {
  const { store, clock, heard, intake } = await stand();
  await store.schema.alterTable("events").renameTo("away").execute();
  const acknowledge = vi.fn();
  intake.take(from("first"));
  void intake.durable().then(acknowledge);
  await clock.advance(5000);
  for (let index = 1; index < 10_000; index++) intake.take(from(`n${index}`));
  expect(() => intake.take(from("last"))).toThrow(/10000 events wait for the store: .*events/);
  expect(acknowledge).not.toHaveBeenCalled();

  await store.schema.alterTable("away").renameTo("events").execute();
  await clock.advance(2000);
  await intake.durable();
  expect(heard).toHaveLength(10_000);
  expect(heard[0].node).toBe("first");
});
