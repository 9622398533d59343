// The head's schedule of site probes, as the API gives it.

import * as z from "zod";
import { PROBE_LIMITS, PROBES, probeResult } from "./probes.ts";

/** `blocked`: env has not passed. `unscheduled`: its results are handed in. */
export const SCHEDULE_STATES = ["running", "due", "waiting", "blocked", "downtime", "unscheduled"] as const;

/** One probe of one service. */
export const scheduledProbe = z.object({
  site: z.string(),
  host: z.string(),
  probe: z.enum(PROBES),
  state: z.enum(SCHEDULE_STATES),
  why: z.string().describe("What a run is doing, or why there is none; may be empty"),
  nextAt: z.string().nullable().describe("When it is due, in ISO 8601 UTC; null unless it waits or is in a downtime"),
  result: probeResult.nullable().describe("The latest"),
  expired: z.boolean().describe("That result is no longer valid"),
});
export type ScheduledProbe = z.infer<typeof scheduledProbe>;

const serviceName = z.string().min(1).max(PROBE_LIMITS.name).describe("A site or a host");

export const scheduleQuery = z.object({ service: serviceName.optional() });

/** POST /probes/schedule/run. */
export const runRequest = z.object({
  service: serviceName,
  probes: z.array(z.enum(PROBES)).min(1).max(PROBES.length).optional().describe("Default: those that are not off"),
});
export type RunRequest = z.infer<typeof runRequest>;

/** GET /probes/results. */
export const resultQuery = scheduleQuery.extend({
  probe: z.enum(PROBES).optional(),
  since: z.iso.datetime().optional(),
  until: z.iso.datetime().optional(),
  only: z.literal("failures").optional().describe("Leaves out those that are OK"),
  limit: z.coerce.number().int().min(1).max(1000).default(100),
});
export type ResultQuery = z.infer<typeof resultQuery>;
