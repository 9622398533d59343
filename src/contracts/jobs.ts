// The history of jobs: runs as they are read, and as the API gives them.

import * as z from "zod";
import { type EndedJob, JOB_OUTCOMES } from "./batch.ts";

/** Slurm shows a task of an array as `7_3`, but its nodes know it by a number of its own. */
export type KnownOnNodes<Job> = Job & { readonly idOnNodes?: string };
export type EndedRun = KnownOnNodes<EndedJob>;

/** What one record of an accounting file came to. */
export type AccountingRecord =
  | { readonly kind: "run"; readonly run: EndedRun }
  /** A step, or a job that never ran or has not ended. */
  | { readonly kind: "skipped" }
  | { readonly kind: "invalid"; readonly line: number; readonly cause: string };

/** Reads one format of accounting file, a line at a time. */
export interface AccountingReader {
  take(text: string, line: number): AccountingRecord[];
  end?(): AccountingRecord[];
}

const time = z.string().describe("ISO 8601 UTC");

export const jobRun = z.object({
  id: z.string(),
  idOnNodes: z.string().describe("The instance of its readings"),
  name: z.string(),
  user: z.string(),
  partition: z.string(),
  nodes: z.array(z.string()),
  cpus: z.number(),
  startedAt: time,
  endedAt: time.nullable().describe("null while it runs"),
  outcome: z
    .enum([...JOB_OUTCOMES, "running", "unknown"])
    .describe("unknown: it left the queue, and no record says how"),
  exitCode: z.number().nullable(),
  phases: z.array(z.object({ name: z.string(), node: z.string(), time })).describe("Oldest first"),
});
export type JobRun = z.infer<typeof jobRun>;

export const jobQuery = z.object({
  id: z.string().min(1).max(128).optional().describe("One job's runs; for an array, those of all its tasks"),
  node: z.string().max(10_000).optional().describe("A hostlist"),
  user: z.string().max(256).optional(),
  since: z.iso.datetime().optional().describe("Only runs that had not ended by then"),
  limit: z.coerce.number().int().min(1).max(10_000).default(200),
});
export type JobQuery = Partial<z.infer<typeof jobQuery>>;
