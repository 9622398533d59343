// How the jobs of one submission depend on each other, and what a site is told of that.

import * as z from "zod";
import { JOB_LIMITS, sandboxPath } from "./job-spec.ts";

export const WORKFLOW_LIMITS = {
  dependencies: 100_000,
  /** A node with more parents that are not over waits at the broker. */
  parentsAhead: 1000,
} as const;

export const WORKFLOW_TYPES = ["job", "parametric", "collection", "dag"] as const;

const nodeName = z.string().max(256);

/** Outputs of a parent that become inputs of its child. */
export const passedFiles = z.object({
  path: sandboxPath.nullable().describe("A file, a folder or a wildcard among the parent's outputs; null: all"),
  as: sandboxPath.optional().describe("Another name for that one file or folder"),
  into: sandboxPath.optional().describe("A folder to put them in"),
});
export type PassedFiles = z.infer<typeof passedFiles>;

const files = z.array(passedFiles).max(JOB_LIMITS.files);

export const workflowGraph = z.object({
  type: z.enum(WORKFLOW_TYPES),
  name: z.string().max(256).optional(),
  dependencies: z
    .array(z.object({ parent: nodeName, child: nodeName, files: files.optional() }))
    .max(WORKFLOW_LIMITS.dependencies)
    .describe("By the jobs' names. A child runs once each parent has exited with 0"),
  maxRunning: z.number().int().min(1).max(1_000_000).nullable(),
  submitAhead: z.boolean().optional().describe("false: a child is placed only when its parents are done"),
});
export type WorkflowGraph = z.infer<typeof workflowGraph>;

/** An attempt at the same site that must have exited with 0 before this one may start. */
export const awaitedAttempt = z.object({
  id: z.string().regex(/^[a-z0-9]{6,32}-\d{1,4}$/),
  name: nodeName,
  batchId: z
    .string()
    .regex(/^\w[\w.;@[\]-]{0,255}$/)
    .nullable()
    .describe("null: its batch job is over"),
  files,
});
export type AwaitedAttempt = z.infer<typeof awaitedAttempt>;
