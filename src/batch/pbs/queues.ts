// PBS's execution queues, as partitions.

import type { BatchPartition } from "../../contracts/batch.ts";
import { type PbsClient, type PbsRecord, required, unreadable } from "./client.ts";
import { readWrappedBlocks } from "./formats.ts";

export async function executionQueues(client: PbsClient): Promise<PbsRecord[]> {
  const queues = readWrappedBlocks("queues", await client.listing(["qstat", "-Q", "-f"]), "Queue: ");
  return queues.filter(({ attributes }) => /^e/i.test(attributes.get("queue_type") ?? ""));
}

export async function serverSettings(client: PbsClient): Promise<ReadonlyMap<string, string>> {
  const [server] = readWrappedBlocks("server", await client.listing(["qstat", "-B", "-f"]), "Server: ");
  if (server === undefined) throw unreadable("server", "the output is empty");
  return server.attributes;
}

export function toPartition(queue: PbsRecord, nodes: number, defaultQueue: string | undefined): BatchPartition {
  return {
    name: queue.name,
    state: stateOf(queue),
    isDefault: queue.name === defaultQueue,
    nodes,
    maxSeconds: limitInSeconds(queue),
  };
}

/** An enabled queue accepts jobs, and a started one runs them. */
function stateOf({ attributes }: PbsRecord): string {
  const started = attributes.get("started") === "True";
  if (attributes.get("enabled") === "True") return started ? "up" : "down";
  return started ? "drain" : "inactive";
}

function limitInSeconds(queue: PbsRecord): number | null {
  const key = "resources_max.walltime";
  if (!queue.attributes.has(key)) return null;
  const parts = required("queues", queue, key, /^\d+(:\d+){0,2}$/).split(":");
  return parts.reduce((seconds, part) => seconds * 60 + Number(part), 0);
}
