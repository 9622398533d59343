// API bodies of incidents: faults of many nodes that have one cause.

import * as z from "zod";
import { eventRecord } from "./api.ts";

const time = z.string().describe("ISO 8601 UTC");

/** `check`: one check fails on much of the site. `silence`: much of the site is silent. `cut-off`: the head is. */
export const CAUSE_KINDS = ["filesystem", "rack", "switch", "check", "silence", "cut-off"] as const;
export type CauseKind = (typeof CAUSE_KINDS)[number];

const partitionPause = z.object({
  name: z.string(),
  /** `left`: someone else has changed the partition since, or it was not up. */
  state: z.enum(["pausing", "paused", "resuming", "resumed", "left"]),
  actor: z.string().nullable().describe("Who asked for the pause; null where the configuration did"),
});
export type PartitionPause = z.infer<typeof partitionPause>;

/** GET /incidents gives these, newest first. */
export const incidentRecord = z.object({
  id: z.number(),
  state: z.enum(["open", "recovering", "closed"]).describe("Repairs stay suspended until it is closed"),
  cause: z.object({ kind: z.enum(CAUSE_KINDS), name: z.string() }),
  title: z.string().describe("Such as `file system /home (nfs1)` or `rack r12`"),
  summary: z.string().describe("What is wrong now, or how it ended"),
  openedAt: time,
  closedAt: time.nullable(),
  affected: z.array(z.string()).describe("Nodes that fail or are silent because of it now"),
  involved: z.array(z.string()).describe("Nodes that did at any time"),
  suspended: z.string().describe("A hostlist of the nodes whose repairs it suspends; empty once it is closed"),
  checks: z.array(z.string()).describe("The checks that fail or failed"),
  acknowledged: z.object({ actor: z.string(), time }).nullable(),
  partitions: z.array(partitionPause).describe("Those that were paused for it"),
  pausable: z.array(z.string()).describe("Partitions of its nodes that are not paused for it"),
});
export type IncidentRecord = z.infer<typeof incidentRecord>;

/** GET /incidents/ID, and the answer to every action. */
export const incidentDetail = incidentRecord.extend({
  timeline: z.array(eventRecord).describe("Its own events and the repair events of its nodes, oldest first"),
});
export type IncidentDetail = z.infer<typeof incidentDetail>;

export const incidentQuery = z.object({
  state: z.enum(["open", "all"]).default("all").describe("`open` includes those that are recovering"),
  limit: z.coerce.number().int().min(1).max(1000).default(50),
});
export type IncidentQuery = Partial<z.infer<typeof incidentQuery>>;

const remark = z.string().trim().min(1, "it is empty").max(1000);
export const incidentComment = z.object({ comment: remark.optional() });
export const incidentNote = z.object({ text: remark });
export const incidentPartition = z.object({ partition: z.string().min(1).max(128) });

/** An incident that is not closed, as the head's other parts see it. */
export interface OpenIncident {
  readonly id: number;
  readonly message: string;
  /** Milliseconds since 1970. */
  readonly since: number;
  readonly nodes: ReadonlySet<string>;
  /** It explains the failure of these checks on its nodes, and the silence of these nodes. */
  readonly checks: readonly string[];
  readonly silent: ReadonlySet<string>;
  readonly isCutOff: boolean;
}
