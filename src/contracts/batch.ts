// The batch system's view of the site, in words that fit any batch system.

import * as z from "zod";
import type { MessageType } from "./envelope.ts";

/** What the batch system says of a node's hardware and load. It leaves out what it does not know. */
const batchMachine = z
  .object({
    /** Those that jobs can have, where some are set aside for the system. */
    jobCpus: z.number(),
    sockets: z.number(),
    /** Of all sockets. */
    cores: z.number(),
    memoryBytes: z.number(),
    freeMemoryBytes: z.number(),
    gpus: z.number(),
    gpuModel: z.string(),
    features: z.array(z.string()),
    architecture: z.string(),
    osName: z.string(),
    kernel: z.string(),
    load: z.number(),
  })
  .partial();
export type BatchMachine = z.infer<typeof batchMachine>;

export const batchNode = z.object({
  name: z.string(),
  /** For people: idle, mixed, allocated, completing, draining, drained, down, powered-down, unknown, ... */
  state: z.string(),
  /** False if the state holds a word that Drover does not know. Such a node is shown, and left alone. */
  understood: z.boolean(),
  /** Takes no new jobs: drained, draining or marked as failing. */
  drain: z.boolean(),
  down: z.boolean(),
  /** Jobs are running or completing on it. */
  busy: z.boolean(),
  /** It is busy only with jobs that have ended and are not cleared away yet. */
  onlyCompleting: z.boolean().optional(),
  responding: z.boolean(),
  /** Off, or on its way down or up, for power saving; or not yet part of the cluster. */
  powerSaved: z.boolean(),
  /** A reboot is requested or under way. A resume would cancel it. */
  rebooting: z.boolean(),
  maintenance: z.boolean(),
  /** It is in a reservation that has begun. */
  reserved: z.boolean().optional(),
  reason: z.string().nullable(),
  reasonBy: z.string().nullable(),
  /** The name or address at which the batch system reaches it, and its own host name. */
  address: z.string(),
  hostname: z.string(),
  partitions: z.array(z.string()),
  cpus: z.number(),
  allocatedCpus: z.number(),
  machine: batchMachine.optional(),
});
export type BatchNode = z.infer<typeof batchNode>;

export const batchPartition = z.object({
  name: z.string(),
  /** up, down, drain or inactive. */
  state: z.string(),
  isDefault: z.boolean(),
  nodes: z.number(),
  /** Null for no limit. */
  maxSeconds: z.number().nullable(),

  // What follows is left out where it is not set.

  defaultSeconds: z.number().optional(),
  /** Of all CPUs of a job together. */
  maxCpuSeconds: z.number().optional(),
  maxCpusPerJob: z.number().optional(),
  maxNodesPerJob: z.number().optional(),
  /** For all of its jobs together. */
  maxCpusPerNode: z.number().optional(),
  maxRunningJobs: z.number().optional(),
  maxTotalJobs: z.number().optional(),
  priority: z.number().optional(),
  allowedAccounts: z.array(z.string()).optional(),
  deniedAccounts: z.array(z.string()).optional(),
  allowedGroups: z.array(z.string()).optional(),
  hidden: z.boolean().optional(),
});
export type BatchPartition = z.infer<typeof batchPartition>;

export const batchJob = z.object({
  id: z.string(),
  name: z.string(),
  user: z.string(),
  partition: z.string(),
  /** In lower case: pending, running, suspended, completing, ... */
  state: z.string(),
  nodes: z.array(z.string()),
  cpus: z.number(),
  /** Milliseconds since 1970; null until it has started. */
  startedAt: z.number().nullable(),
});
export type BatchJob = z.infer<typeof batchJob>;

const batchReservation = z.object({
  name: z.string(),
  nodes: z.array(z.string()),
  /** Milliseconds since 1970. */
  startsAt: z.number(),
  endsAt: z.number(),
});
export type BatchReservation = z.infer<typeof batchReservation>;

/** A switch of any level, with every node below it. */
export interface BatchSwitch {
  readonly name: string;
  readonly nodes: readonly string[];
}

/** A list, or why it could not be read. Unreadable never means empty. */
export type Listing<Item> = { readonly items: Item[] } | { readonly error: string };

function listing<Item>(name: string, item: z.ZodType<Item>): MessageType<Listing<Item>> {
  const schema = z.union([z.object({ items: z.array(item) }), z.object({ error: z.string() })]);
  return { name, schema, headOnly: true };
}

export const BATCH_NODES = listing("batch.nodes", batchNode);
export const BATCH_PARTITIONS = listing("batch.partitions", batchPartition);
export const BATCH_RESERVATIONS = listing("batch.reservations", batchReservation);
export const BATCH_JOBS = listing("batch.jobs", batchJob);

export const JOB_OUTCOMES = [
  "completed",
  "failed",
  "node-failed",
  "out-of-memory",
  "timed-out",
  "cancelled",
  "requeued",
] as const;

const endedJob = batchJob.extend({
  outcome: z.enum(JOB_OUTCOMES),
  /** Null where it is not known, or a signal ended the job. */
  exitCode: z.number().nullable(),
  /** Milliseconds since 1970. */
  endedAt: z.number(),
});
/** One run of a job: a requeued one ends more than once. */
export type EndedJob = z.infer<typeof endedJob>;

/** Published once for each run that the head sees end. */
export const JOB_ENDED: MessageType<EndedJob> = { name: "job.ended", schema: endedJob, headOnly: true };
