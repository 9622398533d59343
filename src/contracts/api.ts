// The bodies of the HTTP API under /api/v1. Times are ISO 8601 UTC.

import * as z from "zod";
import { SEVERITIES } from "./events.ts";
import { CHECK_STATUSES, HEALTHS } from "./health.ts";

export const ROLES = ["viewer", "user", "operator"] as const;
export type Role = (typeof ROLES)[number];

const time = z.string().describe("ISO 8601 UTC");

export const identityBody = z.object({ name: z.string(), role: z.enum(ROLES) });
export type Identity = z.infer<typeof identityBody>;

const condition = z.object({
  id: z.string(),
  status: z.enum(CHECK_STATUSES),
  message: z.string(),
  since: time,
  applicable: z.literal(false).optional().describe("The node has no agent, and the check has no say in its health"),
});
export type Condition = z.infer<typeof condition>;

export const nodeSummary = z.object({
  name: z.string(),
  health: z.enum(HEALTHS),
  batchState: z.string().nullable().describe("null where the node is in no batch system"),
  reason: z.string().nullable().describe("The batch system's reason for keeping the node out"),
  partitions: z.array(z.string()),
  conditions: z.array(condition).describe("What is wrong or unknown now"),
  lastSeen: time.nullable(),
  cpuPercent: z.number().nullable(),
  memoryPercent: z.number().nullable(),
  load: z.number().nullable(),
});
export type NodeSummary = z.infer<typeof nodeSummary>;

export const nodeDetail = nodeSummary.extend({
  checks: z.array(condition).describe("Every check, passing ones too"),
  readings: z.record(z.string(), z.number()).describe("The latest value of each series"),
  facts: z.record(z.string(), z.string()),
  jobs: z
    .array(
      z.object({
        id: z.string(),
        idOnNodes: z.string().describe("The instance of its readings"),
        name: z.string(),
        user: z.string(),
        state: z.string(),
        startedAt: time.nullable(),
      }),
    )
    .nullable()
    .describe("null where they are not known"),
});
export type NodeDetail = z.infer<typeof nodeDetail>;

export const eventRecord = z.object({
  id: z.number(),
  time,
  node: z.string().nullable(),
  type: z.string(),
  severity: z.enum(SEVERITIES),
  message: z.string(),
  check: z.string().nullable(),
  actor: z.string().nullable(),
});
export type EventRecord = z.infer<typeof eventRecord>;

export const eventQuery = z.object({
  node: z.string().max(10_000).optional().describe("A hostlist"),
  type: z.string().max(128).optional().describe("A type, or the start of one: `repair` covers `repair.drained`"),
  severity: z.enum(SEVERITIES).optional().describe("This severity or worse"),
  check: z.string().max(128).optional().describe("Only events about this check"),
  since: z.iso.datetime().optional(),
  until: z.iso.datetime().optional(),
  before: z.coerce.number().int().optional().describe("Only events that come before the one with this id"),
  after: z.coerce.number().int().optional().describe("Only events recorded after the one with this id"),
  limit: z.coerce.number().int().min(1).max(10_000).default(200),
});
export type EventQuery = Partial<z.infer<typeof eventQuery>>;

export const nodeStory = z.object({
  name: z.string(),
  health: z.enum(HEALTHS),
  explanation: z.array(z.string()).describe("Sentences: how the node is now, why, and what happens next"),
  events: z.array(eventRecord).describe("Its latest events, oldest first"),
});
export type NodeStory = z.infer<typeof nodeStory>;

export const series = z.object({
  node: z.string(),
  metric: z.string(),
  points: z.array(z.tuple([time, z.number()])),
});
export type Series = z.infer<typeof series>;

export const siteStatus = z.object({
  site: z.string(),
  simulated: z.boolean().describe("The cluster is not real: this head is `drover demo`"),
  version: z.string(),
  time,
  intervalMs: z.number(),
  mode: z.enum(["observe", "act"]),
  budget: z.object({ drained: z.number(), limit: z.number() }).describe("Nodes that Drover holds drained, and may"),
  nodes: z.object({ total: z.number(), byHealth: z.record(z.enum(HEALTHS), z.number()) }),
  batch: z.object({
    system: z.string().describe("slurm, pbs, or local where there is none"),
    error: z.string().nullable().describe("Why it cannot be read now"),
    partitions: z.array(z.object({ name: z.string(), state: z.string(), nodes: z.number() })),
    jobs: z.object({ running: z.number(), pending: z.number() }).nullable(),
  }),
  checks: z.array(condition).describe("Checks of the head itself, and of the site's other equipment and services"),
  readings: z.record(z.string(), z.number()).describe("The latest value of each series that belongs to no node"),
  bus: z.object({
    transport: z.string(),
    connected: z.boolean(),
    dropped: z.record(z.string(), z.number()).describe("Messages dropped since the head started, by cause"),
  }),
});
export type SiteStatus = z.infer<typeof siteStatus>;

export const NODE_ACTIONS = ["drain", "resume", "verify", "reboot", "release", "clear", "forget"] as const;
export type NodeAction = (typeof NODE_ACTIONS)[number];

export const actionRequest = z.object({
  nodes: z.string().max(100_000).describe("A hostlist"),
  reason: z.string().max(200).optional().describe("For drain"),
});

export const actionResult = z.object({ node: z.string(), ok: z.boolean(), message: z.string() });
export type ActionResult = z.infer<typeof actionResult>;

export const tokenRequest = z.object({
  name: z.string().regex(/^[\w.@-]{1,64}$/, "1 to 64 letters, digits and _ . @ -"),
  role: z.enum(ROLES),
  lifetimeMs: z
    .number()
    .int()
    .min(1000)
    .max(3650 * 86_400_000),
});
export type TokenRequest = z.infer<typeof tokenRequest>;

export const tokenRecord = z.object({
  id: z.string(),
  name: z.string(),
  role: z.enum(ROLES),
  created: time,
  expires: time,
});
export type TokenRecord = z.infer<typeof tokenRecord>;

export const issuedToken = tokenRecord.extend({ token: z.string() });
export type IssuedToken = z.infer<typeof issuedToken>;

/** The server-sent events of GET /api/v1/stream, by name. Each one's data is JSON. */
export interface StreamMessages {
  /** On connecting, then every round. */
  status: SiteStatus;
  /** The nodes whose summary has changed, at most once a second. */
  nodes: NodeSummary[];
  /** Each new event. */
  event: EventRecord;
  /** With `?node=NAME`: that node's new values, by series. */
  readings: { node: string; time: string; values: Record<string, number> };
}
