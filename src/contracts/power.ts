// API bodies of the heat watch, of switching nodes on and off, and of planned outages.

import * as z from "zod";

const DAY_MS = 86_400_000;
const time = z.string().describe("ISO 8601 UTC");
const hostlist = z.string().min(1).max(100_000).describe("A hostlist");
const reason = z.string().trim().min(1, "say why").max(150, "a reason has at most 150 characters");
const graceMs = z.number().min(0).max(DAY_MS, "a grace lasts at most 24h");

export const JOB_POLICIES = ["wait", "requeue", "cancel"] as const;
/** What becomes of the jobs on a node that is to go off. */
export type JobPolicy = (typeof JOB_POLICIES)[number];

export const heatStatus = z.object({
  mode: z.enum(["off", "observe", "act"]),
  stage: z
    .enum(["normal", "hot", "stopped", "shut-down"])
    .describe("hot: not yet for long enough; stopped: no job starts; shut-down: nodes go off, or are off"),
  since: time.nullable(),
  shutdownAt: time.nullable().describe("When the shutdown begins if it stays this hot"),
  calledOff: z.object({ actor: z.string(), until: time }).nullable(),
  watched: z.number().describe("The nodes of which the quorum is taken"),
  needed: z.number().describe("How many of them must be too hot"),
  measured: z.number().describe("Those with a fresh, plausible reading"),
  hot: z.number(),
  hottest: z.array(z.object({ node: z.string(), series: z.string(), celsius: z.number(), limit: z.number() })),
  explanation: z.string(),
});
export type HeatStatus = z.infer<typeof heatStatus>;

export const POWER_PHASES = ["draining", "shutting-down", "off", "queued", "booting", "verifying", "failed"] as const;

export const nodePower = z.object({
  node: z.string(),
  power: z.enum(["on", "off", "unknown"]),
  phase: z.enum(POWER_PHASES).nullable().describe("Null for a node that Drover is not switching or keeping off"),
  cause: z.enum(["power", "heat", "maintenance"]).nullable(),
  actor: z.string().nullable().describe("Who asked"),
  since: time.nullable(),
  explanation: z.string(),
});
export type NodePower = z.infer<typeof nodePower>;

/** GET /power, and the answer to POST /power/call-off. */
export const powerStatus = z.object({ heat: heatStatus, nodes: z.array(nodePower) });
export type PowerStatus = z.infer<typeof powerStatus>;

export const powerQuery = z.object({
  nodes: hostlist.optional().describe("Their BMCs are asked afresh. Default: all that are off or being switched"),
});

export const powerOnRequest = z.object({
  nodes: hostlist.optional().describe("Default: all that Drover has switched off, or that an outage has left out"),
  force: z.boolean().optional().describe("Although it is still hot, or a maintenance runs"),
});
export type PowerOnRequest = z.infer<typeof powerOnRequest>;

export const powerOffRequest = z.object({
  nodes: hostlist.optional(),
  all: z.boolean().optional().describe("Needed if no nodes are named"),
  reason,
  jobs: z.enum(JOB_POLICIES).optional().describe("Default: wait"),
  graceMs: graceMs.optional().describe("How long jobs may go on before they are requeued or cancelled"),
});
export type PowerOffRequest = z.infer<typeof powerOffRequest>;

/** The answer to POST /power/on and /power/off. */
export const powerAnswer = z.object({
  nodes: z.array(z.string()).describe("Those that were taken"),
  skipped: z.array(z.object({ nodes: hostlist, why: z.string() })),
  warnings: z.array(z.string()),
});
export type PowerAnswer = z.infer<typeof powerAnswer>;

export const callOffRequest = z.object({
  reason,
  durationMs: z
    .number()
    .min(0)
    .max(7 * DAY_MS, "heat is ignored for at most 7 days")
    .optional()
    .describe("For how long heat is ignored. Default: an hour"),
});
export type CallOffRequest = z.infer<typeof callOffRequest>;

export const maintenanceRequest = z.object({
  nodes: hostlist.optional(),
  all: z.boolean().optional().describe("Needed if no nodes are named"),
  startsAt: z.iso.datetime({ offset: true }).optional().describe("Default: now"),
  durationMs: z
    .number()
    .min(1000, "a maintenance lasts at least 1s")
    .max(90 * DAY_MS, "a maintenance lasts at most 90 days"),
  reason,
  powerOff: z.boolean().optional().describe("Default: the nodes stay on"),
  jobs: z.enum(JOB_POLICIES).optional().describe("For those that still run at the start. Default: wait"),
});
export type MaintenanceRequest = z.infer<typeof maintenanceRequest>;

export const maintenanceRecord = z.object({
  id: z.string(),
  nodes: hostlist,
  startsAt: time,
  endsAt: time,
  reason: z.string(),
  powerOff: z.boolean(),
  jobs: z.enum(JOB_POLICIES),
  actor: z.string(),
  state: z.enum(["planned", "running", "overdue", "ended", "cancelled"]),
  reservation: z.string().nullable().describe("Null while the batch system has none for it"),
  explanation: z.string(),
});
export type MaintenanceRecord = z.infer<typeof maintenanceRecord>;
