// Jobs that were submitted together, seen as one.

import type { JobDetail, JobState, JobSummary } from "../contracts/broker.ts";
import type { NodeStatus, WorkflowNode, WorkflowView } from "../contracts/workflow.ts";
import type { Link } from "./workflow-bundles.ts";

export interface JobGroup extends Omit<WorkflowView, "nodes"> {
  readonly state: JobState;
  /** Once all are done: the first that is not 0, if there is one. */
  readonly exitCode: number | null;
  /** A group has none of its own. */
  readonly attempts: readonly [];
  /** In the order of their submission. */
  readonly jobs: readonly WorkflowNode[];
}

/** What a person calls it. */
export const GROUP_KINDS: Readonly<Record<JobGroup["type"], string>> = {
  job: "job",
  parametric: "sweep",
  collection: "collection",
  dag: "workflow",
};

/** A group is in the first of these that any of its jobs is in. */
const PRECEDENCE: readonly JobState[] = ["running", "scheduled", "waiting", "submitted", "aborted", "cancelled"];
/** As a bar fills from the left. */
const BAR_ORDER: readonly NodeStatus[] = [
  "succeeded",
  "failed",
  "skipped",
  "cancelled",
  "running",
  "queued",
  "waiting",
];
const BY_URGENCY: readonly NodeStatus[] = [
  "failed",
  "running",
  "queued",
  "waiting",
  "skipped",
  "cancelled",
  "succeeded",
];

/** As the broker words it. */
const ON_ITS_WAY = /^(being|about to be) sent to /;

export function groupOf({ nodes: jobs, ...workflow }: WorkflowView): JobGroup {
  const states = new Set(jobs.map((job) => job.state));
  const state = PRECEDENCE.find((candidate) => states.has(candidate)) ?? "done";
  const exitCode = state === "done" ? (jobs.find((job) => job.exitCode !== 0)?.exitCode ?? 0) : null;
  return { ...workflow, state, exitCode, attempts: [], jobs };
}

export function isGroup(subject: JobDetail | JobGroup): subject is JobGroup {
  return "jobs" in subject;
}

export function hasSucceeded({ state, exitCode }: Pick<JobSummary, "state" | "exitCode">): boolean {
  return state === "done" && exitCode === 0;
}

/** Those that `drover job resubmit` would run again. */
export function unsuccessful({ jobs }: JobGroup): WorkflowNode[] {
  return jobs.filter((job) => job.endedAt !== null && job.status !== "succeeded");
}

/** Only the statuses that occur. */
export function countsOf(jobs: readonly WorkflowNode[]): [NodeStatus, number][] {
  const counts = new Map(BAR_ORDER.map((status) => [status, 0]));
  for (const { status } of jobs) counts.set(status, (counts.get(status) ?? 0) + 1);
  return [...counts].filter(([, count]) => count > 0);
}

/** Such as `7 succeeded, 1 failed, 2 running`. */
export function tallyOf(jobs: readonly WorkflowNode[]): string {
  const parts = countsOf(jobs).map(([status, count]) => `${count} ${status}`);
  return parts.join(", ");
}

export function mostUrgentFirst(jobs: readonly WorkflowNode[]): WorkflowNode[] {
  return jobs.toSorted((one, other) => BY_URGENCY.indexOf(one.status) - BY_URGENCY.indexOf(other.status));
}

/** Such as `running at alpha`, or `failed at beta, exit code 3`. */
export function statusText({ status, site, exitCode, unknown }: WorkflowNode): string {
  const where = site === null || status === "waiting" || status === "skipped" ? "" : ` at ${site}`;
  return `${unknown ? "last seen " : ""}${status}${where}${exitCode ? `, exit code ${exitCode}` : ""}`;
}

/** Nothing holds it up, though no site has it yet. */
export function isOnItsWay({ status, reason, unknown }: WorkflowNode): boolean {
  return status === "waiting" && !unknown && (reason === null || ON_ITS_WAY.test(reason));
}

export function linksOf({ jobs, edges }: JobGroup): Link[] {
  const places = new Map(jobs.map(({ id }, place) => [id, place]));
  return edges.map(({ parent, child }) => [places.get(parent) ?? 0, places.get(child) ?? 0]);
}

export interface Cause {
  /** The first of the jobs that have it. */
  readonly job: WorkflowNode;
  readonly count: number;
}

/** What has failed or stands still, with like jobs counted together; failures first, then the most frequent. */
export function causesIn({ jobs, edges }: JobGroup): Cause[] {
  const succeeded = new Set(jobs.filter(hasSucceeded).map(({ id }) => id));
  const behindParents = new Set(edges.filter(({ parent }) => !succeeded.has(parent)).map(({ child }) => child));
  const causes = new Map<string, Cause>();
  for (const job of jobs) {
    const standsStill = job.status === "waiting" && !isOnItsWay(job) && !behindParents.has(job.id);
    if (job.status !== "failed" && !job.unknown && !standsStill) continue;
    const key = `${statusText(job)} ${job.reason}`;
    const known = causes.get(key);
    causes.set(key, { job: known?.job ?? job, count: (known?.count ?? 0) + 1 });
  }
  const urgency = ({ job }: Cause): number => BY_URGENCY.indexOf(job.status);
  return [...causes.values()].sort((one, other) => urgency(one) - urgency(other) || other.count - one.count);
}
