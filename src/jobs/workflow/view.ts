// A workflow as the API shows it.

import type { JobSummary } from "../../contracts/broker.ts";
import type { NodeStatus, WorkflowView } from "../../contracts/workflow.ts";
import type { Job } from "../lifecycle/job.ts";
import type { Plan } from "./plan.ts";

export function workflowViewOf(
  id: string,
  plan: Plan | null,
  jobs: readonly Job[],
  summarise: (job: Job) => JobSummary,
): WorkflowView {
  // Old jobs are forgotten one by one.
  const known = new Set(jobs.map((job) => job.id));
  const edges = (plan?.edges ?? []).filter(({ parent, child }) => known.has(parent) && known.has(child));
  return {
    id,
    name: plan?.name ?? (known.has(id) ? jobs[0]?.name : undefined) ?? id,
    type: plan?.type ?? (known.has(id) ? "job" : "collection"),
    maxRunning: plan?.maxRunning ?? null,
    nodes: jobs.map((job) => ({ ...summarise(job), status: statusOf(job) })),
    edges: edges.map((edge) => ({ ...edge, files: edge.files.map(({ path }) => path ?? "*") })),
  };
}

function statusOf(job: Job): NodeStatus {
  switch (job.state) {
    case "submitted":
    case "waiting":
      return "waiting";
    case "scheduled":
      return "queued";
    case "done":
      return job.exitCode === 0 ? "succeeded" : "failed";
    case "aborted":
      return job.skipped ? "skipped" : "failed";
    default:
      return job.state;
  }
}
