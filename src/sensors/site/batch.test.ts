import { expect, test } from "vitest";
import { BatchError } from "../../batch/batch-system.ts";
import { LocalBatch } from "../../batch/local.ts";
import { batchSensors } from "./batch.ts";

test("a listing that cannot be read is published as an error, and the others as lists", async () => {
  const partition = { name: "main", state: "up", isDefault: true, nodes: 2, maxSeconds: null };
  const batch = Object.assign(new LocalBatch(), {
    partitions: async () => [partition],
    jobs: () => Promise.reject(new BatchError("squeue gave no answer")),
  });
  const published: Record<string, unknown> = {};
  for (const sensor of batchSensors(batch)) {
    await sensor.sample?.({
      publish(type, payload) {
        expect(sensor.produces).toContain(type);
        published[type.name] = type.schema.parse(payload);
      },
    });
  }
  expect(published).toEqual({
    "batch.nodes": { items: [] },
    "batch.partitions": { items: [partition] },
    "batch.jobs": { error: "squeue gave no answer" },
  });
});

test("only nodes are read every round", () => {
  const everyRound = batchSensors(new LocalBatch()).filter((sensor) => sensor.everyMs === undefined);
  expect(everyRound.map((sensor) => sensor.name)).toEqual(["batch-nodes"]);
});
