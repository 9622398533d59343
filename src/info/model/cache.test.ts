import { expect, test } from "vitest";
import { batchNode, partition } from "../../../test/support/batch-state.ts";
import { buildSiteModel } from "./build.ts";
import { SiteModelCache } from "./cache.ts";

const MINUTE = 60_000;
const ITEMS = { nodes: [batchNode("n1")], partitions: [partition()], jobs: [] };

function stand() {
  const time = { now: 0 };
  const cache = new SiteModelCache({
    clock: { now: () => time.now, monotonic: () => time.now },
    lifetimeMs: () => 5 * MINUTE,
    reuseMs: () => 10_000,
    build: (listings, time) => buildSiteModel({ name: "alpha", time, batch: { system: "slurm", ...listings } }),
  });
  const readAt = (minute: number, failing: string[] = []) => {
    time.now = minute * MINUTE;
    for (const [name, items] of Object.entries(ITEMS)) {
      cache.take({ type: `batch.${name}`, payload: failing.includes(name) ? { error: "no controller" } : { items } });
    }
  };
  return { time, cache, readAt };
}

test("the last good model is marked as stale, then withdrawn, and comes back", () => {
  const { cache, readAt } = stand();
  expect(cache.current()).toBeUndefined();
  readAt(0);
  expect(cache.current()).toMatchObject({ stale: null, validSeconds: 300 });
  for (const minute of [1, 15]) {
    readAt(minute, ["nodes"]);
    expect(cache.current()).toMatchObject({
      stale: "the batch system cannot be read: no controller",
      time: "1970-01-01T00:00:00.000Z",
      queues: [{ freeSlots: 8 }],
    });
  }
  readAt(16, ["nodes"]);
  expect(cache.current()).toBeUndefined();
  expect(() => cache.required()).toThrow("no controller");
  readAt(17);
  expect(cache.required().stale).toBeNull();
});

test("a batch system that hangs makes it stale too, and a model is reused meanwhile", () => {
  const { time, cache, readAt } = stand();
  readAt(0);
  const first = cache.current();
  time.now = 9000;
  expect(cache.current()).toBe(first);
  time.now = 6 * MINUTE;
  expect(cache.current()?.stale).toBe("the batch system was last read 6m ago");
  time.now = 16 * MINUTE;
  expect(cache.current()).toBeUndefined();
});

test("jobs that cannot be read become unknown, and the site stays", () => {
  const { cache, readAt } = stand();
  readAt(0);
  readAt(1, ["jobs"]);
  expect(cache.current()).toMatchObject({ stale: expect.any(String), queues: [{ waitingJobs: 0 }] });
  readAt(16, ["jobs"]);
  expect(cache.current()).toMatchObject({ stale: null, queues: [{ waitingJobs: null }] });
});
