// The batch system's nodes, partitions, jobs and reservations: a sensor each, so that a slow one delays no other.

import { messageOf } from "../../base/errors.ts";
import type { BatchSystem } from "../../batch/batch-system.ts";
import { BATCH_JOBS, BATCH_NODES, BATCH_PARTITIONS, BATCH_RESERVATIONS, type Listing } from "../../contracts/batch.ts";
import type { MessageType } from "../../contracts/envelope.ts";
import type { Sensor } from "../../plugins/plugin.ts";

// Listing jobs is the dearest question for a controller, and partitions seldom change.
const JOBS_EVERY_MS = 30_000;
const PARTITIONS_EVERY_MS = 60_000;
const RESERVATIONS_EVERY_MS = 30_000;

export function batchSensors(batch: BatchSystem): Sensor[] {
  const { reservations } = batch;
  const sensors = [
    listingSensor("batch-nodes", BATCH_NODES, () => batch.nodes()),
    { ...listingSensor("batch-partitions", BATCH_PARTITIONS, () => batch.partitions()), everyMs: PARTITIONS_EVERY_MS },
    { ...listingSensor("batch-jobs", BATCH_JOBS, () => batch.jobs()), everyMs: JOBS_EVERY_MS },
  ];
  if (reservations === undefined) return sensors;
  const sensor = listingSensor("batch-reservations", BATCH_RESERVATIONS, () => reservations.list());
  return [...sensors, { ...sensor, everyMs: RESERVATIONS_EVERY_MS }];
}

function listingSensor<Item>(name: string, type: MessageType<Listing<Item>>, list: () => Promise<Item[]>): Sensor {
  return {
    kind: "sensor",
    name,
    produces: [type],
    async sample(context) {
      const listing = await list().then(
        (items): Listing<Item> => ({ items }),
        (error: unknown) => ({ error: messageOf(error) }),
      );
      context.publish(type, listing);
    },
  };
}
