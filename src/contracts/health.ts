// What a node says about its checks, and what the head concludes from it.

import * as z from "zod";
import type { MessageType } from "./envelope.ts";

/** The result of one run of a check, as Nagios has them. */
export const CHECK_STATUSES = ["ok", "warning", "critical", "unknown"] as const;
export type CheckStatus = (typeof CHECK_STATUSES)[number];

export const checkResult = z.object({
  id: z.string().max(128),
  status: z.enum(CHECK_STATUSES),
  message: z.string().max(1000),
});
export type CheckResult = z.infer<typeof checkResult>;

export const checkState = z.object({
  id: z.string().max(128),
  /** After debouncing. Only `critical` drains. */
  status: z.enum(CHECK_STATUSES),
  /** The result of the latest run. */
  latest: z.enum(CHECK_STATUSES),
  /** Explains `status`, or the latest run where `status` is ok. */
  message: z.string().max(1000),
  /** When `status` began, in milliseconds since 1970. */
  since: z.number().min(0).max(8e15),
  /** False until the check has had enough good rounds since the agent started to clear an earlier fault. */
  settled: z.boolean(),
  /** The check remembers faults, which `drover node clear` ends. */
  clearable: z.boolean().optional(),
});
export type CheckState = z.infer<typeof checkState>;

const healthReport = z.object({
  /** Identifies the settings in force; empty until the agent has any. */
  settingsVersion: z.string().max(64),
  /** The agent's monotonic clock, in which the head states when a request expires. */
  clockMs: z.number(),
  /** The short name of the machine that the agent runs on. */
  host: z.string().max(255).optional(),
  checks: z.array(checkState).max(1000),
});
export type HealthReport = z.infer<typeof healthReport>;

/** Sent every round, and at once when a check changes. */
export const HEALTH_REPORT: MessageType<HealthReport> = { name: "health.report", schema: healthReport };

export const HEALTHS = ["healthy", "suspect", "failing", "repairing", "verifying", "held", "unknown"] as const;
export type Health = (typeof HEALTHS)[number];
