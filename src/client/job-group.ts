// Jobs that were submitted together, seen as one.

import type { JobDetail, JobState, JobSummary } from "../contracts/broker.ts";

export interface JobGroup {
  readonly id: string;
  readonly state: JobState;
  /** Once all are done: the first that is not 0, if there is one. */
  readonly exitCode: number | null;
  /** A group has none of its own. */
  readonly attempts: readonly [];
  readonly jobs: readonly JobSummary[];
}

/** A group is in the first of these that any of its jobs is in. */
const PRECEDENCE: readonly JobState[] = ["running", "scheduled", "waiting", "submitted", "aborted", "cancelled"];

export function groupOf(id: string, jobs: readonly JobSummary[]): JobGroup {
  const states = new Set(jobs.map((job) => job.state));
  const state = PRECEDENCE.find((candidate) => states.has(candidate)) ?? "done";
  const exitCode = state === "done" ? (jobs.find((job) => job.exitCode !== 0)?.exitCode ?? 0) : null;
  return { id, state, exitCode, attempts: [], jobs };
}

export function isGroup(subject: JobDetail | JobGroup): subject is JobGroup {
  return "jobs" in subject;
}

export function hasSucceeded({ state, exitCode }: Pick<JobSummary, "state" | "exitCode">): boolean {
  return state === "done" && exitCode === 0;
}
