// A job's state machine: from a job and what has happened, the job as it is now. It does no I/O.
//
// A job has at most one open attempt, and that ends only when it is over at the site or has lost its claim.
// News that is late or repeated changes nothing.

import { isDeepStrictEqual } from "node:util";
import { oneLine, plural } from "../../base/text.ts";
import type { AttemptReport } from "../../contracts/attempt.ts";
import { isOver, type Owner } from "../../contracts/broker.ts";
import type { Placement } from "../matching/placement.ts";
import {
  type Attempt,
  countedAttempts,
  type Job,
  jobOfAttempt,
  needsPlace,
  needsThatPlace,
  openAttempt,
  type Phase,
  type Terms,
  type Verdict,
} from "./job.ts";
import { judge, NEVER_ARRIVED, noRoom, type TimeLimits } from "./judge.ts";

export type AttemptNews =
  | { readonly kind: "accepted"; readonly batchId: string; readonly asGuest?: boolean }
  /** It was to start at once, and the site has no room. Nothing of it is left there. */
  | { readonly kind: "busy"; readonly reason: string }
  /** What a guest's host has answered. */
  | { readonly kind: "let-in"; readonly performanceLoss: number }
  | { readonly kind: "turned-away"; readonly reason: string }
  /** It is to leave its queue for a better place. */
  | { readonly kind: "recalled"; readonly reason: string }
  | { readonly kind: "refused"; readonly fault: "site" | "owner" | "job"; readonly reason: string }
  /** A call has failed while it is not known whether the site has the attempt. */
  | { readonly kind: "send-failed"; readonly reason: string }
  /** The site has kept nothing of it. The attempt is forgotten, and its number is free again. */
  | { readonly kind: "deferred"; readonly full: boolean; readonly reason: string }
  | { readonly kind: "poll-failed" }
  | { readonly kind: "reported"; readonly report: AttemptReport; readonly limits: TimeLimits }
  | { readonly kind: "claim"; readonly holder: "revoked" | "runner" }
  | { readonly kind: "told" }
  /** `leftBecause` says why some of its results stay at the site. */
  | { readonly kind: "collected"; readonly leftBecause: string | null }
  /** Of the attempts that it was submitted behind, one has failed, or all have succeeded. */
  | { readonly kind: "parent-lost"; readonly reason: string }
  | { readonly kind: "parents-done" }
  /** No child needs its folder any more. */
  | { readonly kind: "returned" }
  | { readonly kind: "cleaned" };

export type News =
  | { readonly kind: "placed"; readonly placement: Placement; readonly resubmission?: string }
  | { readonly kind: "unmatched"; readonly reason: string; readonly mayExpire: boolean }
  | { readonly kind: "held"; readonly site: string; readonly reason: string }
  | { readonly kind: "impossible"; readonly reason: string }
  | { readonly kind: "at-gate" | "skipped"; readonly reason: string }
  | {
      readonly kind: "resubmitted";
      readonly key: string;
      readonly owner: Owner;
      readonly terms: Terms;
      readonly startsOver?: boolean;
    }
  | { readonly kind: "cancel"; readonly by: string }
  | { readonly kind: "cleared" }
  | (AttemptNews & { readonly attempt: number });

export interface Decision {
  /** The same object if nothing has changed. */
  readonly job: Job;
  /** For the timeline. */
  readonly note?: string;
}

const DEFAULT_WAIT_MS = 86_400_000;
/** Withdrawn attempts use up no retry, but they too must end. */
export const MOST_WITHDRAWN = 20;

export function decide(job: Job, news: News, now: number): Decision {
  const decision = "attempt" in news ? decideAttempt(job, news, now) : decideJob(job, news, now);
  return isDeepStrictEqual(decision.job, job) ? { job } : decision;
}

function decideJob(job: Job, news: Exclude<News, { attempt: number }>, now: number): Decision {
  if (news.kind === "cleared") return isOver(job.state) ? clear(job) : { job };
  if (news.kind === "cancel") {
    if (isOver(job.state)) return { job };
    const reason = `cancelled by ${news.by}`;
    return { job: { ...job, state: "cancelled", reason, endedAt: now }, note: reason };
  }
  if (news.kind === "resubmitted") return reopen(job, news, now);
  if (!needsPlace(job)) return { job };
  if (news.kind === "placed") return needsThatPlace(job, news.resubmission) ? begin(job, news.placement, now) : { job };
  const reason = oneLine(news.reason, 2000);
  if (news.kind === "held") return hold(job, news.site, reason);
  if (news.kind === "impossible") return abort(job, reason, now);
  if (news.kind === "skipped") return abort({ ...job, skipped: true }, reason, now);
  const isFirst = job.state === "submitted" || job.reason === job.attempts.at(-1)?.verdict?.reason;
  if (news.kind !== "unmatched") {
    return { job: { ...job, state: "waiting", reason, atGate: true }, note: isFirst ? reason : undefined };
  }
  const ready = job.atGate ? { ...job, atGate: undefined, readyAt: now } : job;
  if (news.mayExpire && now >= expiryOf(ready)) return abort(job, `it expired while waiting: ${reason}`, now);
  return { job: { ...ready, state: "waiting", reason }, note: isFirst || job.atGate ? reason : undefined };
}

/** Its retries are counted anew, and the attempts that it has had keep their logs. */
function reopen(
  job: Job,
  { key, owner, terms, startsOver }: Extract<News, { kind: "resubmitted" }>,
  now: number,
): Decision {
  if (!isOver(job.state) || openAttempt(job)) return { job };
  const fresh = { state: "submitted", reason: null, exitCode: null, endedAt: null, cleared: false } as const;
  const expiresAt = terms.expiresAt !== null && terms.expiresAt > now ? terms.expiresAt : null;
  const resubmitted = { key, attempts: job.attempts.length };
  return {
    job: {
      ...job,
      spans: undefined,
      ...terms,
      ...fresh,
      expiresAt,
      resubmitted,
      startsOverAfter: startsOver ? job.attempts.length : job.startsOverAfter,
      heldFor: undefined,
      readyAt: now,
      atGate: terms.gated,
      skipped: undefined,
    },
    note: `resubmitted by ${owner.name}`,
  };
}

/** When it stops waiting for a queue that matches. */
export function expiryOf(job: Job): number {
  // A sweep may wait for room for many days, and must not end because its site is out of reach for a moment.
  if (job.heldFor !== undefined) return job.expiresAt ?? Number.POSITIVE_INFINITY;
  return job.expiresAt ?? waitingSince(job) + DEFAULT_WAIT_MS;
}

export function waitingSince(job: Job): number {
  return Math.max(job.attempts.at(-1)?.endedAt ?? job.submittedAt, job.readyAt ?? Number.NEGATIVE_INFINITY);
}

export function begin(job: Job, placement: Placement, now: number): Decision {
  const { site, queue, subCluster, after, immediate, guestOf, waitsBecause, offersSlot } = placement;
  const attempt: Attempt = {
    number: job.attempts.length + 1,
    site,
    queue,
    subCluster,
    // It can be long, and only the order needs it.
    hostlist: null,
    phase: "sending",
    batchId: null,
    hosts: null,
    stages: [],
    outputs: [],
    warnings: [],
    claimed: false,
    told: false,
    odd: null,
    after: after?.map(({ id, name }) => ({ id, name })),
    ...{ immediate, guestOf, waitsBecause, offersSlot },
    verdict: null,
    startedAt: now,
    endedAt: null,
  };
  const reason = `being sent to ${site}`;
  return {
    job: { ...job, state: "waiting", reason, atGate: undefined, attempts: [...job.attempts, attempt] },
    note: job.heldFor === site ? undefined : `matched the queue ${queue} at ${site}${purposeOf(placement)}`,
  };
}

function purposeOf({ after, immediate, waitsBecause }: Placement): string {
  if (after) return ", to wait there for its parents";
  if (waitsBecause !== undefined) return `, to wait there as asked, since ${waitsBecause}`;
  if (immediate === undefined) return "";
  return immediate.way === "overtaking" ? ", to overtake batch jobs" : ", to start at once";
}

function defer(job: Job, site: string, news: Extract<AttemptNews, { kind: "deferred" }>): Decision {
  if (news.full || isOver(job.state)) return hold(job, site, news.reason);
  const reason = `${site} has not taken it yet: ${oneLine(news.reason)}`;
  return { job: { ...job, reason }, note: reason };
}

function hold(job: Job, site: string, why: string): Decision {
  if (isOver(job.state)) return { job };
  const reason = `it waits for room at ${site}: ${oneLine(why)}`;
  return { job: { ...job, state: "waiting", reason, heldFor: site }, note: job.heldFor === site ? undefined : reason };
}

function abort(job: Job, reason: string, now: number): Decision {
  return { job: { ...job, state: "aborted", reason, endedAt: now }, note: reason };
}

/** What was left at a site is removed now; a site that has not answered in all that time is given up. */
function clear(job: Job): Decision {
  const attempts = job.attempts.map((attempt): Attempt => {
    return {
      ...attempt,
      outputs: [],
      phase: attempt.phase === "left" || attempt.phase === "lent" ? "cleaning" : "closed",
    };
  });
  return job.cleared ? { job } : { job: { ...job, cleared: true, attempts }, note: "its output was removed" };
}

function decideAttempt(job: Job, news: Extract<News, { attempt: number }>, now: number): Decision {
  const attempt = job.attempts[news.attempt - 1];
  if (attempt === undefined) return { job };
  const { phase, verdict } = attempt;
  const change = (changes: Partial<Attempt>): Decision => ({ job: withAttempt(job, { ...attempt, ...changes }) });
  switch (news.kind) {
    case "accepted":
      if (phase !== "sending") break;
      return schedule(job, { ...settled(attempt, news), phase: "following", batchId: news.batchId });
    case "busy":
      if (phase !== "sending") break;
      return conclude(job, attempt, noRoom(oneLine(news.reason, 2000)), "closed", now);
    case "let-in":
      return attempt.endedAt === null ? change({ performanceLoss: news.performanceLoss }) : { job };
    case "turned-away":
      if (phase !== "following" || attempt.claimed) break;
      return change({
        phase: "revoking",
        verdict: noRoom(`the shared slot was refused: ${oneLine(news.reason, 1000)}`),
      });
    case "refused":
      if (phase !== "sending") break;
      return conclude(job, attempt, refusal(news), news.fault === "owner" ? "closed" : "cleaning", now);
    case "deferred":
      if (phase !== "sending") break;
      return defer({ ...job, attempts: job.attempts.slice(0, -1) }, attempt.site, news);
    case "send-failed":
      if (phase !== "sending") break;
      return change({ verdict: { outcome: "withdrawn", reason: oneLine(news.reason, 2000), blamesSite: true } });
    case "poll-failed":
      // The folder may be within reach though the batch system is not, and then the job can go elsewhere.
      if (phase !== "sending") break;
      return change({ phase: "revoking", verdict: verdict ?? { outcome: "withdrawn", reason: NEVER_ARRIVED } });
    case "reported":
      if (phase !== "sending" && phase !== "following") break;
      return follow(job, attempt, news, now);
    case "claim":
      if (phase !== "revoking" || verdict === null) break;
      if (news.holder === "runner") return change({ phase: "following", claimed: true, verdict: null, odd: null });
      return conclude(job, attempt, verdict, "dismissing", now);
    case "told":
      if (phase === "dismissing") return change({ phase: "cleaning" });
      return attempt.endedAt === null ? change({ told: true }) : { job };
    case "collected": {
      if (phase !== "collecting" || verdict === null) break;
      const isLent = job.lends && verdict.exitCode === 0;
      if (news.leftBecause === null) return conclude(job, attempt, verdict, isLent ? "lent" : "cleaning", now);
      const warning = `its output stays at ${attempt.site}, and is read from there: ${oneLine(news.leftBecause)}`;
      return conclude(job, { ...attempt, warnings: [...attempt.warnings, warning] }, verdict, "left", now);
    }
    case "parent-lost":
    case "recalled":
      if (phase !== "following" || attempt.claimed) break;
      return change({ phase: "revoking", verdict: { outcome: "withdrawn", reason: oneLine(news.reason, 2000) } });
    case "parents-done":
      return change({ freedAt: attempt.freedAt ?? now });
    case "returned":
      if (phase !== "lent") break;
      return change({ phase: "cleaning" });
    case "cleaned":
      if (phase === "cleaning") return change({ phase: "closed" });
  }
  return { job };
}

function withAttempt(job: Job, attempt: Attempt): Job {
  return { ...job, attempts: job.attempts.with(attempt.number - 1, attempt) };
}

/** Until the site has answered, `guestOf` is only where it may go. */
function settled(attempt: Attempt, { asGuest }: { readonly asGuest?: boolean }): Attempt {
  return attempt.guestOf === undefined || asGuest ? attempt : { ...attempt, guestOf: undefined };
}

function refusal({ fault, reason: given }: Extract<AttemptNews, { kind: "refused" }>): Verdict {
  const reason = oneLine(given, 2000);
  if (fault === "site") return { outcome: "shallow", reason, blamesSite: true };
  return { outcome: "withdrawn", reason, refusedBy: fault === "owner" ? "site" : "queue" };
}

function follow(job: Job, known: Attempt, news: Extract<News, { kind: "reported" }>, now: number): Decision {
  const { report } = news;
  const before = known.phase === "sending" ? settled(known, report) : known;
  const { record } = report;
  const finding = judge(before, report, now, news.limits);
  const attempt: Attempt = {
    ...before,
    batchId: before.batchId ?? report.batchId,
    claimed: before.claimed || report.claim === "runner" || record !== null,
    hosts: record?.hosts || before.hosts,
    stages: record?.stages ?? before.stages,
    warnings: record?.warnings ?? before.warnings,
  };
  if (finding.kind === "not-started") {
    const { verdict } = finding;
    if (report.claim !== "revoked") return { job: withAttempt(job, { ...attempt, phase: "revoking", verdict }) };
    const isAlive = report.batch === "pending" || report.batch === "running";
    return conclude(job, attempt, verdict, isAlive ? "dismissing" : "cleaning", now);
  }
  if (finding.kind === "over") {
    const verdict = attempt.told ? cancelled(job) : finding.verdict;
    // Of an attempt that is followed by another, only the logs are worth their transfer.
    const outputs = isRetried(job, verdict) ? [] : (record?.outputs ?? []);
    return run(job, { ...attempt, phase: "collecting", verdict, outputs });
  }
  const next: Attempt = { ...attempt, phase: "following", verdict: null, odd: finding.odd };
  return next.claimed ? run(job, next) : schedule(job, next, oneLine(report.detail) || null);
}

function schedule(job: Job, attempt: Attempt, reason: string | null = null): Decision {
  const { heldFor: _, ...next } = withAttempt(job, attempt);
  if (isOver(job.state)) return { job: next };
  const batchJob = `batch job ${attempt.batchId ?? "unknown"}`;
  const note =
    attempt.guestOf === undefined
      ? `${attempt.immediate ? "taken" : "queued"} at ${attempt.site} as ${batchJob}`
      : `no free slots at ${attempt.site}, so it shares the slot of job ${jobOfAttempt(attempt.guestOf)} (${batchJob})`;
  return { job: { ...next, state: "scheduled", reason }, note: job.state === "scheduled" ? undefined : note };
}

function run(job: Job, attempt: Attempt): Decision {
  const next = withAttempt(job, attempt);
  if (isOver(job.state)) return { job: next };
  const note = `started at ${attempt.site}${attempt.hosts === null ? "" : ` on ${oneLine(attempt.hosts)}`}`;
  return { job: { ...next, state: "running", reason: null }, note: job.state === "running" ? undefined : note };
}

function cancelled(job: Job): Verdict {
  return { outcome: "cancelled", reason: job.reason };
}

export function conclude(before: Job, attempt: Attempt, found: Verdict, phase: Phase, now: number): Decision {
  const verdict =
    before.state === "cancelled" && found.outcome !== "exited" ? cancelled(before) : excused(attempt, found);
  const job = withAttempt(before, { ...attempt, phase, verdict, odd: null, endedAt: now });
  if (isOver(job.state)) return { job, note: `it is over at ${attempt.site}` };
  if (verdict.exitCode !== undefined) {
    const { exitCode } = verdict;
    return { job: { ...job, state: "done", reason: null, exitCode, endedAt: now }, note: `exited with ${exitCode}` };
  }
  const failure = `${describeFailure(verdict, attempt.site)}: ${verdict.reason}`;
  if (isRetried(before, verdict)) return { job: { ...job, state: "waiting", reason: verdict.reason }, note: failure };
  return abort(job, `${failure} (${describeLimit(job, verdict)})`, now);
}

/** Whatever keeps an attempt from starting before its parents are done is not held against the job or the site. */
function excused({ after, freedAt, claimed, guestOf }: Attempt, verdict: Verdict): Verdict {
  // A guest's failure is its host's, and counts against the site there.
  if (guestOf !== undefined && verdict.blamesSite) return { ...verdict, blamesSite: false };
  const isUnstarted = verdict.outcome === "withdrawn" || (verdict.outcome === "shallow" && freedAt === undefined);
  return after && !claimed && isUnstarted ? { outcome: "withdrawn", reason: verdict.reason } : verdict;
}

/** `job` still has the attempt open. */
function isRetried(job: Job, { outcome, notRetried }: Verdict): boolean {
  if (isOver(job.state) || notRetried !== undefined || outcome === "exited" || outcome === "cancelled") return false;
  if (outcome === "withdrawn" && openAttempt(job)?.after) return true;
  const earlier = countedAttempts(job).filter(
    (other) => other !== openAttempt(job) && other.verdict?.outcome === outcome,
  );
  return earlier.length < (outcome === "withdrawn" ? MOST_WITHDRAWN - 1 : job.retries[outcome]);
}

function describeFailure({ outcome, refusedBy, busy }: Verdict, site: string): string {
  if (busy) return `no room at ${site}`;
  if (refusedBy !== undefined) return `refused by ${site}`;
  if (outcome === "withdrawn") return `withdrawn from ${site}`;
  return `failed at ${site} ${outcome === "deep" ? "after" : "before"} the payload started`;
}

function describeLimit({ retries }: Job, { outcome, notRetried }: Verdict): string {
  if (notRetried !== undefined) return `not retried: ${notRetried}`;
  if (outcome === "deep") return `RetryCount allows ${plural(retries.deep, "retry", "retries")}`;
  if (outcome === "shallow") return `ShallowRetryCount allows ${plural(retries.shallow, "retry", "retries")}`;
  return `no site took it in ${MOST_WITHDRAWN} attempts`;
}
