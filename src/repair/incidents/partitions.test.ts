import { expect, test } from "vitest";
import { ManualClock } from "../../../test/support/manual-clock.ts";
import { projectStores } from "../../../test/support/stores.ts";
import { EventLog, eventMigrations } from "../../archive/event-log.ts";
import { silentLog } from "../../base/log.ts";
import { IncidentBook, incidentMigrations } from "./book.ts";
import { PartitionPauses } from "./partitions.ts";
import { incidentsSchema, withRounds } from "./settings.ts";

async function stand() {
  const store = await projectStores.open({ ...eventMigrations, ...incidentMigrations });
  const clock = new ManualClock();
  const events = new EventLog(store, clock, silentLog);
  /** `fault`: a command is refused, fails after taking effect, or is the last thing that the head does. */
  const world = { state: "up", sent: [], paused: undefined, fault: undefined, died: () => {} };
  const batch = {
    partitions: async () => [{ name: "main", state: world.state }],
    async setPartition(_name: string, state: string) {
      const { fault } = world;
      world.sent.push(state);
      if (fault !== "refused" && fault !== "dies before") world.state = state;
      if (fault?.startsWith("dies")) await new Promise(() => world.died());
      if (fault) throw new Error("no answer");
    },
  };
  let book: IncidentBook;
  let pauses: PartitionPauses;
  const restart = async () => {
    world.fault = undefined;
    book = await IncidentBook.load(store, events);
    pauses = new PartitionPauses({
      book,
      batch,
      clock,
      repairs: { whyPaused: () => world.paused, whyNotAct: () => world.paused },
      batchNodes: () => new Map([["n1", { name: "n1", partitions: ["main"] }]]),
      affectedBy: () => new Set(["n1"]),
      settings: () => withRounds(incidentsSchema().parse({ pause_partitions: "main" }), 1000),
    });
  };
  await restart();
  const cause = { kind: "rack", name: "r1", title: "rack r1" };
  return {
    world,
    clock,
    open: (id: number) => book.put({ id, state: "open", cause, strands: [], checks: [], pauses: [] }),
    close: (id: number) => book.put({ ...book.get(id), state: "closed" }),
    pass: () => pauses.reconcile(),
    async crash(fault: string) {
      world.fault = fault;
      await new Promise<void>((resolve) => {
        world.died = resolve;
        void pauses.reconcile();
      });
      await restart();
      await pauses.reconcile();
    },
    stateOf: async (id: number) => (await book.find(id)).pauses[0]?.state,
    types: async () => (await events.find({})).map(({ type }) => type.replace("incident.", "")),
  };
}

test("a pause and a resume that took effect just before a crash are observed, not sent again", async () => {
  const { world, open, close, crash, stateOf } = await stand();
  open(1);
  await crash("dies after");
  expect(await stateOf(1)).toBe("paused");
  close(1);
  await crash("dies after");
  expect([await stateOf(1), world.sent]).toEqual(["resumed", ["down", "up"]]);
});

test("a partition that is up after a crash may have been resumed by a person, and is left", async () => {
  const { world, open, crash, stateOf } = await stand();
  open(1);
  await crash("dies before");
  expect([await stateOf(1), world.sent]).toEqual(["left", ["down"]]);
});

test("a resume that a crash swallowed is made after it", async () => {
  const { world, open, close, pass, crash } = await stand();
  open(1);
  await pass();
  close(1);
  await crash("dies before");
  expect(world.state).toBe("up");
});

test("a refused command is told once and tried again later; one that only timed out counts", async () => {
  const { world, clock, open, pass, types } = await stand();
  world.fault = "refused";
  open(1);
  await pass();
  await pass();
  expect(world.sent).toEqual(["down"]);
  await clock.advance(30_000);
  world.fault = "times out";
  await pass();
  expect([world.sent, await types()]).toEqual([
    ["down", "down"],
    ["partition-failed", "partition-paused"],
  ]);
});

test("a partition that a person has down is never resumed", async () => {
  const { world, open, close, pass, stateOf } = await stand();
  world.state = "down";
  open(1);
  await pass();
  close(1);
  await pass();
  expect([await stateOf(1), world.sent]).toEqual(["left", []]);
});

test.each([[[1, 2]], [[2, 1]]])("two incidents share a pause until both are closed, in the order %j", async (order) => {
  const { world, open, close, pass } = await stand();
  open(1);
  open(2);
  await pass();
  for (const id of order) {
    expect(world.state).toBe("down");
    close(id);
    await pass();
  }
  expect(world.sent).toEqual(["down", "up"]);
});

test("while repairs are paused, no partition is paused or resumed", async () => {
  const { world, open, close, pass } = await stand();
  const sentWhile = async (paused: string | undefined) => {
    world.paused = paused;
    await pass();
    return world.sent.join(" ");
  };
  open(1);
  expect([await sentWhile("paused"), await sentWhile(undefined)]).toEqual(["", "down"]);
  close(1);
  expect([await sentWhile("paused"), await sentWhile(undefined)]).toEqual(["down", "down up"]);
});
