// API bodies of verification jobs: their runs, and what operators ask.

import * as z from "zod";

const time = z.string().describe("ISO 8601 UTC");

const figure = z.object({
  name: z.string(),
  value: z.number(),
  unit: z.string().describe("Such as GB/s; may be empty"),
  ok: z.boolean(),
  min: z.number().nullable().describe("The least that would have passed"),
  max: z.number().nullable().describe("The most that would have passed"),
  usual: z.number().nullable().describe("What it was compared with"),
  basis: z.enum(["past", "peers"]).nullable().describe("Whose figure `usual` is"),
});
export type Figure = z.infer<typeof figure>;

const testResult = z.object({
  name: z.string().describe("cpu, memory, disk, or the id of a site's own job"),
  status: z.enum(["passed", "failed", "skipped"]),
  message: z.string().nullable().describe("Why it failed or was skipped"),
  figures: z.array(figure),
});
export type TestResult = z.infer<typeof testResult>;

/** GET /verifications gives a list of these, newest first. */
export const verificationRun = z.object({
  id: z.number(),
  node: z.string(),
  state: z.enum(["running", "passed", "failed", "aborted"]),
  message: z.string().describe("The outcome in one line"),
  actor: z.string().nullable().describe("Who asked; null for a run that was part of a repair"),
  startedAt: time,
  endedAt: time.nullable(),
  tests: z.array(testResult),
});
export type VerificationRun = z.infer<typeof verificationRun>;

export const verificationQuery = z.object({
  node: z.string().max(10_000).optional().describe("A hostlist"),
  limit: z.coerce.number().int().min(1).max(1000).default(20),
});
export type VerificationQuery = Partial<z.infer<typeof verificationQuery>>;

/** For POST /verifications and POST /verifications/reset. */
export const verificationRequest = z.object({ nodes: z.string().min(1).max(10_000).describe("A hostlist") });

/** Both answer at once, with a list of these. */
export const verificationAnswer = z.object({
  node: z.string(),
  ok: z.boolean(),
  message: z.string(),
  run: z.number().optional().describe("The id of the run that has begun"),
});
export type VerificationAnswer = z.infer<typeof verificationAnswer>;
