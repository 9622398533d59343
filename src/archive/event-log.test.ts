import { expect, test } from "vitest";
import { ManualClock } from "../../test/support/manual-clock.ts";
import { projectStores } from "../../test/support/stores.ts";
import { silentLog } from "../base/log.ts";
import { EventLog, eventMigrations } from "./event-log.ts";

async function open() {
  const store = await projectStores.open(eventMigrations);
  return new EventLog(store, new ManualClock(), silentLog);
}

const sent = (sequence: number, time: number, type = "event.check.failed", payload = {}) => ({
  type,
  time,
  sender: "n1",
  incarnation: "a",
  sequence,
  payload: { severity: "info", message: `m${sequence}`, ...payload },
});

test("a redelivered event is stored once, and a node speaks only for itself, in printable text", async () => {
  const log = await open();
  const forged = sent(1, 1000, "event.x", { node: "n2", actor: "root", message: "a\u001b[2J\n\0b \ud800" });
  await log.take(forged);
  await log.take(forged);
  expect(await log.find({})).toMatchObject([{ node: "n1", actor: null, type: "x", message: "a [2J b \ufffd" }]);
});

test("events are ordered by when they happened, and can be filtered and paged", async () => {
  const log = await open();
  await log.take(sent(1, 3000));
  await log.take(sent(2, 1000, "event.checker"));
  await log.take(sent(3, 3000, "event.check", { severity: "critical" }));
  const found = async (query) => (await log.find(query)).map(({ message }) => message).join();
  expect(await found({})).toBe("m2,m1,m3");
  expect(await found({ limit: 2 })).toBe("m1,m3");
  expect(await found({ before: 3 })).toBe("m2,m1");
  expect(await found({ after: 1 })).toBe("m2,m3");
  expect(await found({ type: "check" })).toBe("m1,m3");
  expect(await found({ type: "%" })).toBe("");
  expect(await found({ severity: "warning" })).toBe("m3");
  expect(await found({ since: new Date(2000).toISOString(), node: "n[1-9]" })).toBe("m1,m3");
  expect(await found({ node: "n2" })).toBe("");
});

test("events and the change that goes with them are stored together or not at all", async () => {
  const log = await open();
  const commit = log.commit([{ type: "repair.drained", severity: "info", message: "x" }], () =>
    Promise.reject(new Error("full")),
  );
  await expect(commit).rejects.toThrow("full");
  expect(await log.find({})).toEqual([]);
});
