import { expect, test } from "vitest";
import { ManualClock } from "../../../test/support/manual-clock.ts";
import { sleep } from "../../base/clock.ts";
import { CHUNK_BYTES } from "../../contracts/plugin-requests.ts";
import { Courier, MAX_ERRANDS } from "./courier.ts";

test("1,000 nodes are served a few at a time, and one that keeps failing is tried ever more seldom", async () => {
  const clock = new ManualClock();
  const nodes = Array.from({ length: 1000 }, (_, index) => `n${index}`);
  const release = { name: "files", version: 1, hash: "h" };
  const served = new Set<string>();
  const counts = { atOnce: 0, most: 0, failures: 0, chunks: 0, reads: 0 };
  const courier = new Courier({
    clock,
    log: { warn() {} },
    fleet: { names: () => nodes, incarnationOf: (node) => (node === "n1" ? undefined : "a") },
    reports: { current: (node) => ({ ...release, state: served.has(node) ? "running" : "missing" }) },
    book: {
      assignedTo: () => [release],
      bundleOf: async () => {
        counts.reads += 1;
        return Buffer.alloc(CHUNK_BYTES + 1);
      },
    },
    async ask(node, _, { last }) {
      if (node === "n0") throw new Error(`its disk is full (${++counts.failures})`);
      counts.most = Math.max(counts.most, ++counts.atOnce);
      await sleep(clock, 10);
      counts.atOnce -= 1;
      counts.chunks += 1;
      if (last) served.add(node);
    },
  });
  courier.lookAt();
  await clock.advance(1500);
  expect(counts).toMatchObject({ most: MAX_ERRANDS, chunks: 2 * 998, reads: 1, failures: 1 });
  for (let second = 0; second < 60; second++) {
    await clock.advance(1000);
    courier.lookAt();
  }
  expect(counts).toMatchObject({ chunks: 2 * 998, failures: 5 });
});
