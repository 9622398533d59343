// PBS's execution queues, as partitions.

import type { BatchPartition } from "../../contracts/batch.ts";
import { type PbsClient, type PbsRecord, required, unreadable } from "./client.ts";
import { readWrappedBlocks } from "./formats.ts";
import { numberOf, overallLimitOf, secondsOf, TIME } from "./values.ts";

const MAX_WALL_TIME = "resources_max.walltime";

export async function executionQueues(client: PbsClient): Promise<PbsRecord[]> {
  const queues = readWrappedBlocks("queues", await client.listing(["qstat", "-Q", "-f"]), "Queue: ");
  return queues.filter(({ attributes }) => /^e/i.test(attributes.get("queue_type") ?? ""));
}

export async function serverSettings(client: PbsClient): Promise<ReadonlyMap<string, string>> {
  const [server] = readWrappedBlocks("server", await client.listing(["qstat", "-B", "-f"]), "Server: ");
  if (server === undefined) throw unreadable("server", "the output is empty");
  return server.attributes;
}

export function toPartition(queue: PbsRecord, nodes: number, server: ReadonlyMap<string, string>): BatchPartition {
  const own = (key: string): string | undefined => queue.attributes.get(key);
  // The server's resources hold for a queue that sets none.
  const resource = (key: string): string | undefined => own(key) ?? server.get(key);
  return {
    name: queue.name,
    state: stateOf(queue),
    isDefault: queue.name === server.get("default_queue"),
    nodes,
    maxSeconds: limitInSeconds(queue) ?? secondsOf(server.get(MAX_WALL_TIME)) ?? null,
    defaultSeconds: secondsOf(resource("resources_default.walltime")),
    maxCpuSeconds: secondsOf(resource("resources_max.cput")),
    maxCpusPerJob: numberOf(resource("resources_max.ncpus") ?? resource("resources_max.procct")),
    maxNodesPerJob: numberOf(resource("resources_max.nodect")),
    maxRunningJobs: numberOf(own("max_running")) ?? overallLimitOf(own("max_run")),
    maxTotalJobs: numberOf(own("max_queuable")) ?? overallLimitOf(own("max_queued")),
    priority: numberOf(own("Priority")),
    allowedGroups: own("acl_group_enable") === "True" ? allowedIn(own("acl_groups")) : undefined,
  };
}

/** An entry may be signed: + lets in, and - keeps out. */
function allowedIn(list: string | undefined): string[] | undefined {
  const entries = list?.split(",").filter((entry) => !entry.startsWith("-"));
  return entries?.map((entry) => entry.replace(/^\+/, "")).filter((name) => name !== "");
}

/** An enabled queue accepts jobs, and a started one runs them. */
function stateOf({ attributes }: PbsRecord): string {
  const started = attributes.get("started") === "True";
  if (attributes.get("enabled") === "True") return started ? "up" : "down";
  return started ? "drain" : "inactive";
}

function limitInSeconds(queue: PbsRecord): number | undefined {
  return queue.attributes.has(MAX_WALL_TIME) ? secondsOf(required("queues", queue, MAX_WALL_TIME, TIME)) : undefined;
}
