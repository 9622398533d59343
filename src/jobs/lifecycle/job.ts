// All that is stored of a job's course. What the broker does next follows from this alone, also after a crash.

import type { StageOutcome } from "../../contracts/attempt.ts";
import { type AttemptView, isOver, type JobState, type Owner } from "../../contracts/broker.ts";
import type { JobSpec, SandboxFile } from "../../contracts/job-spec.ts";
import type { Placement } from "../matching/placement.ts";

export type Phase =
  /** The id is committed. The site may have heard of it, or not. */
  | "sending"
  | "following"
  /** It seems never to have started, which taking its claim makes sure. */
  | "revoking"
  | "collecting"
  /** It has lost its claim, but may still have a batch job. */
  | "dismissing"
  /** It has succeeded, and children that were submitted ahead may yet take files from its folder. */
  | "lent"
  | "cleaning"
  /** Its folder holds results that the broker could not take. */
  | "left"
  | "closed";

export interface Verdict {
  readonly outcome: Exclude<AttemptView["outcome"], "open">;
  readonly reason: string | null;
  readonly exitCode?: number;
  /** It counts towards putting the site aside. */
  readonly blamesSite?: boolean;
  /** Why no retry follows, whatever the counts allow. */
  readonly notRetried?: string;
  /** Where it lost a node. */
  readonly failedHosts?: string;
  /** What will not take this job, however often it is asked. */
  readonly refusedBy?: "site" | "queue";
  /** It was to start at once, and had no room. */
  readonly busy?: true;
}

/** Why a set of parts was given up. */
export interface SetFailure {
  readonly verdict: Verdict;
  /** The indexes of those that caused it. */
  readonly parts: readonly number[];
  /** They cannot work together, however often that is tried. */
  readonly isUnfit?: true;
}

/** An attempt's share in a job over several sites: see coallocation/parts.ts. */
export interface Part {
  /** The number of the set's last attempt, whose index is 0. */
  readonly lead: number;
  readonly index: number;
  readonly count: number;
  readonly cpus: number;
  /** For which its runner waits at the barrier. */
  readonly waitSeconds: number;
  /** The batch system's reason, when it was last seen in the queue. */
  readonly queuedFor?: string;
  readonly isUp?: true;
  /** Its set has failed, so it is to be cancelled. */
  readonly isReleased?: true;
  readonly isWrittenOff?: true;
  /** Of the lead: it may have been told to start the program. */
  readonly hasGone?: true;
  /** Of the lead. */
  readonly failure?: SetFailure;
}

export interface Attempt extends Omit<Placement, "received" | "after" | "parts" | "uncount"> {
  readonly number: number;
  readonly phase: Phase;
  readonly batchId: string | null;
  readonly hosts: string | null;
  readonly stages: readonly StageOutcome[];
  readonly outputs: readonly SandboxFile[];
  readonly warnings: readonly string[];
  /** A runner has it, so there may be logs. */
  readonly claimed: boolean;
  /** The site has taken the order to cancel it. */
  readonly told: boolean;
  /** Since when its batch job has been overdue, run without a runner, been over without a recorded end, or outlasted that end. */
  readonly odd: { readonly kind: "no-start" | "no-runner" | "no-end" | "no-batch-end"; readonly since: number } | null;
  /** It was submitted ahead, behind these attempts of its parents. */
  readonly after?: readonly { readonly id: string; readonly name: string }[];
  /** When they were all known to have succeeded. */
  readonly freedAt?: number;
  /** Of a guest that its host has let in: what that gives up, in percent. */
  readonly performanceLoss?: number;
  readonly part?: Part;
  /** Until `endedAt`, what it is about to come to. */
  readonly verdict: Verdict | null;
  readonly startedAt: number;
  readonly endedAt: number | null;
}

export interface Job {
  readonly id: string;
  /** The job's own id, or its group's. */
  readonly submission: string;
  readonly owner: Owner;
  readonly name: string;
  readonly cpus: number;
  readonly retries: JobSpec["retries"];
  readonly expiresAt: number | null;
  readonly submittedAt: number;
  readonly state: JobState;
  readonly reason: string | null;
  readonly exitCode: number | null;
  readonly endedAt: number | null;
  /** Its output has been kept for as long as it should be. */
  readonly cleared: boolean;
  readonly attempts: readonly Attempt[];
  /** The site that would take it but for a limit on the number of jobs. */
  readonly heldFor?: string;
  /** It tests its site, so its end says nothing of whether that swallows its owner's jobs. */
  readonly isProbe?: true;
  /** It has a console, and so starts at once. */
  readonly interactive?: true;
  /** It may run at several sites at once. */
  readonly spans?: true;
  /** It was aborted because a parent did not succeed. */
  readonly skipped?: true;
  /** It is a node of a workflow, which says when it may be placed. */
  readonly gated?: true;
  /** Its children may be submitted ahead. */
  readonly lends?: true;
  /** It waits for its workflow, not for a queue, and so does not expire. */
  readonly atGate?: true;
  /** When it began to wait for a queue, if that was after its submission. */
  readonly readyAt?: number;
  /** The latest resubmission, and how many attempts came before it. */
  readonly resubmitted?: { readonly key: string; readonly attempts: number };
  /** The checkpoints of so many attempts are not to be used, since it was asked to run from its start. */
  readonly startsOverAfter?: number;
}

/** What its description and its workflow decide. */
export type Terms = Pick<
  Job,
  "name" | "cpus" | "retries" | "expiresAt" | "gated" | "lends" | "isProbe" | "interactive" | "spans"
>;

/** What was submitted. It is large, so it is read only when needed. */
export interface JobOrder {
  readonly spec: JobSpec;
  readonly inputs: readonly SandboxFile[];
}

export const STEPS = ["poll", "revoke", "cancel", "collect", "clean"] as const;
export type Step = (typeof STEPS)[number];

export function idOfAttempt(job: Pick<Job, "id">, attempt: Pick<Attempt, "number">): string {
  return `${job.id}-${attempt.number}`;
}

/** The parts of a job move their files at the same time. The job shows the lead's. */
export function transferKeyOf(job: Pick<Job, "id">, attempt: Pick<Attempt, "number" | "part">): string {
  return attempt.part?.index ? idOfAttempt(job, attempt) : job.id;
}

export function jobOfAttempt(attemptId: string): string {
  return attemptId.split("-", 1)[0] ?? "";
}

/** Of a job over several sites, the lead part. */
export function openAttempt(job: Job): Attempt | undefined {
  const last = job.attempts.at(-1);
  return last?.endedAt === null ? last : undefined;
}

export function hasSucceeded({ state, exitCode }: Job): boolean {
  return state === "done" && exitCode === 0;
}

export function sinceSubmission({ attempts, resubmitted }: Job): readonly Attempt[] {
  return attempts.slice(resubmitted?.attempts ?? 0);
}

/** Those that bear on its retries and its next place. One that was submitted ahead in vain does not, and a set counts once. */
export function countedAttempts(job: Job): Attempt[] {
  return sinceSubmission(job).filter(
    ({ after, verdict, part }) => !part?.index && (after === undefined || verdict?.outcome !== "withdrawn"),
  );
}

export function needsPlace(job: Job): boolean {
  return !isOver(job.state) && openAttempt(job) === undefined;
}

/** Whether a place that was found for it, under that resubmission's key, is still wanted. */
export function needsThatPlace(job: Job, resubmission: string | undefined): boolean {
  return needsPlace(job) && job.resubmitted?.key === resubmission;
}

/** What its site is to be asked next. Never to submit it: that is done once, straight after its id is committed. */
export function nextStep(job: Job, attempt: Attempt): Step | undefined {
  const mustCancel = (job.state === "cancelled" || attempt.part?.isReleased) && !attempt.told;
  switch (attempt.phase) {
    case "sending":
    case "following":
      return mustCancel ? "cancel" : "poll";
    case "revoking":
      return mustCancel ? "cancel" : "revoke";
    case "collecting":
      return "collect";
    case "dismissing":
      return "cancel";
    case "cleaning":
      return "clean";
    case "lent":
    case "left":
    case "closed":
      return undefined;
  }
}

/** Whether the broker has anything left to do for it. */
export function isActive(job: Job): boolean {
  return !isOver(job.state) || isLent(job) || job.attempts.some((attempt) => nextStep(job, attempt) !== undefined);
}

export function isLent({ attempts }: Job): boolean {
  return attempts.some(({ phase }) => phase === "lent");
}
