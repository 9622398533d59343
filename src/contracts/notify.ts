// API bodies of silences and of tests of receivers.

import * as z from "zod";

const YEAR_MS = 366 * 86_400_000;

export const silenceRequest = z.object({
  nodes: z.string().min(1).max(10_000).optional().describe("A hostlist"),
  check: z.string().min(1).max(128).optional().describe("A check's id; `snmp:ups1` also covers `snmp:ups1:power`"),
  type: z.string().min(1).max(128).optional().describe("An event type, or the start of one"),
  all: z.boolean().optional().describe("Needed for a silence that names no nodes, check or type"),
  durationMs: z.number().min(1, "a silence must end in the future").max(YEAR_MS, "a silence lasts at most 366 days"),
  comment: z.string().trim().min(1, "say why").max(500),
});
export type SilenceRequest = z.infer<typeof silenceRequest>;

export const silenceRecord = z.object({
  id: z.string(),
  nodes: z.string().nullable(),
  check: z.string().nullable(),
  type: z.string().nullable(),
  comment: z.string(),
  actor: z.string(),
  since: z.iso.datetime(),
  until: z.iso.datetime(),
});
export type SilenceRecord = z.infer<typeof silenceRecord>;

export const receiverTestRequest = z.object({ receiver: z.string().max(128).optional().describe("Default: all") });

export const receiverTest = z.object({ receiver: z.string(), ok: z.boolean(), message: z.string() });
export type ReceiverTest = z.infer<typeof receiverTest>;
