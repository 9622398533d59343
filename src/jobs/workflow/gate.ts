// What its parents allow a node to do. It does no I/O.

import { isOver } from "../../contracts/broker.ts";
import { type PassedFiles, WORKFLOW_LIMITS } from "../../contracts/workflow-graph.ts";
import { type Attempt, hasSucceeded, idOfAttempt, type Job, openAttempt, sinceSubmission } from "../lifecycle/job.ts";

export interface Parent {
  /** Undefined if it has been forgotten. */
  readonly job: Job | undefined;
  readonly files: readonly PassedFiles[];
}

export interface KnownParent extends Parent {
  readonly job: Job;
}

export interface OpenParent extends KnownParent {
  readonly attempt: Attempt;
}

export type Gate =
  | { readonly kind: "skip"; readonly reason: string }
  | { readonly kind: "wait"; readonly reason: string }
  | { readonly kind: "ready"; readonly done: readonly KnownParent[] }
  /** It may be queued at `site` now, behind its parents there. */
  | {
      readonly kind: "ahead";
      readonly reason: string;
      readonly site: string;
      readonly done: readonly KnownParent[];
      readonly open: readonly OpenParent[];
    };

/** Attempts ahead use up no retry, but they too must end. After them a node waits at the broker. */
const MOST_AHEAD = { inAll: 20, behindTheSame: 2 } as const;
const NAMED_PARENTS = 3;

export function gateOf(child: Job, parents: readonly Parent[], maySubmitAhead: boolean): Gate {
  const done: KnownParent[] = [];
  const pending: KnownParent[] = [];
  for (const { job, files } of parents) {
    if (job === undefined) return { kind: "skip", reason: "not run: one of its parents has been forgotten" };
    if (hasSucceeded(job)) done.push({ job, files });
    else if (isOver(job.state)) return { kind: "skip", reason: `not run: its parent ${job.name} ${fateOf(job)}` };
    else pending.push({ job, files });
  }
  if (pending.length === 0) return { kind: "ready", done };
  const names = pending.map(({ job }) => job.name);
  const reason = waitingFor(names);
  const open = maySubmitAhead && pending.length <= WORKFLOW_LIMITS.parentsAhead ? queuedTogether(pending) : [];
  const site = open[0]?.attempt.site;
  if (site === undefined || hasTriedEnough(child, open)) return { kind: "wait", reason };
  return { kind: "ahead", reason, site, done, open };
}

export function waitingFor(names: readonly string[]): string {
  return names.length > NAMED_PARENTS ? "it waits for its parents" : `it waits for ${names.join(", ")}`;
}

function fateOf({ state, exitCode, skipped }: Job): string {
  if (state === "done") return `exited with ${exitCode}`;
  return skipped ? "was not run" : `was ${state}`;
}

/** Empty unless all are at one site, and may yet succeed there. */
function queuedTogether(parents: readonly KnownParent[]): OpenParent[] {
  const open: OpenParent[] = [];
  for (const parent of parents) {
    const attempt = openAttempt(parent.job);
    if (attempt === undefined || !parent.job.lends || attempt.site !== (open[0]?.attempt ?? attempt).site) return [];
    // Its outputs are at several sites.
    if (attempt.part) return [];
    const isQueued = attempt.phase === "following" && attempt.batchId !== null && attempt.odd === null;
    if (!isQueued && !(attempt.phase === "collecting" && attempt.verdict?.exitCode === 0)) return [];
    open.push({ ...parent, attempt });
  }
  return open;
}

function hasTriedEnough(child: Job, open: readonly OpenParent[]): boolean {
  const tries = sinceSubmission(child).flatMap(({ after }) => (after ? [new Set(after.map(({ id }) => id))] : []));
  const alike = tries.filter((ids) => open.every(({ job, attempt }) => ids.has(idOfAttempt(job, attempt))));
  return tries.length >= MOST_AHEAD.inAll || alike.length >= MOST_AHEAD.behindTheSame;
}

export type Prospect = { readonly kind: "open" | "free" } | { readonly kind: "lost"; readonly reason: string };

/** What has become of the attempts that this one was submitted behind. */
export function prospectOf({ after = [] }: Attempt, jobOf: (id: string) => Job | undefined): Prospect {
  let isFree = true;
  for (const { id, name } of after) {
    const [jobId = "", number] = id.split("-");
    const job = jobOf(jobId);
    const attempt = job?.attempts[Number(number) - 1];
    const hasFailed = attempt === undefined || (attempt.endedAt !== null && attempt.verdict?.exitCode !== 0);
    if (hasFailed || job?.state === "cancelled") {
      return { kind: "lost", reason: `it was queued behind attempt ${number} of ${name}, which did not succeed` };
    }
    isFree &&= attempt.endedAt !== null;
  }
  return { kind: isFree ? "free" : "open" };
}
