// Jobs that were submitted together, as the API shows them: a DAG, a collection or a sweep.

import * as z from "zod";
import { jobSummary, submission } from "./broker.ts";
import { WORKFLOW_TYPES } from "./workflow-graph.ts";

export const NODE_STATUSES = ["waiting", "queued", "running", "succeeded", "failed", "skipped", "cancelled"] as const;
export type NodeStatus = (typeof NODE_STATUSES)[number];

export const workflowNode = jobSummary.extend({
  status: z
    .enum(NODE_STATUSES)
    .describe("failed: aborted, or exited with another code than 0; skipped: not run, since a parent did not succeed"),
});
export type WorkflowNode = z.infer<typeof workflowNode>;

/** GET /broker/workflows/ID, for a group or a single job. */
export const workflowView = z.object({
  id: z.string(),
  name: z.string(),
  type: z.enum(WORKFLOW_TYPES),
  maxRunning: z.number().nullable(),
  nodes: z.array(workflowNode).describe("In the order of their submission"),
  edges: z.array(
    z.object({
      parent: z.string().describe("A node's id"),
      child: z.string(),
      files: z.array(z.string()).describe("The parent's outputs that are passed on; * for all"),
    }),
  ),
});
export type WorkflowView = z.infer<typeof workflowView>;

/** POST /broker/jobs/ID/resubmit. With `jobs`, the whole description again: what failed runs as it now says. */
export const resubmission = submission.partial({ jobs: true }).extend({
  from: z
    .array(z.string().max(256))
    .max(1000)
    .optional()
    .describe("Nodes that run again in any case, with all that follows them"),
});
export type Resubmission = z.infer<typeof resubmission>;
