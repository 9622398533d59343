// What a site's report says of an attempt that has not ended.

import { oneLine } from "../../base/text.ts";
import { formatDuration } from "../../base/units.ts";
import type { AttemptReport, RunRecord } from "../../contracts/attempt.ts";
import { ENDED_BY_CONSOLE } from "../../contracts/console.ts";
import { CACHE_LOSS } from "../../contracts/site-data.ts";
import type { BrokerSettings } from "../settings.ts";
import type { Attempt, Verdict } from "./job.ts";

export type Finding =
  | { readonly kind: "under-way"; readonly odd: Attempt["odd"] }
  /** No runner has been seen. The verdict holds only once the claim is taken. */
  | { readonly kind: "not-started"; readonly verdict: Verdict }
  | { readonly kind: "over"; readonly verdict: Verdict };

export type TimeLimits = Pick<BrokerSettings, "queue_timeout" | "start_timeout" | "interactive_timeout">;

type RunEnd = NonNullable<RunRecord["end"]>;
type Oddity = NonNullable<Attempt["odd"]>;
type BatchEnd = Exclude<AttemptReport["batch"], "pending" | "running">;

export const BATCH_CAUSES: Readonly<Record<BatchEnd, string>> = {
  completed: "the batch job ended",
  failed: "the batch job failed",
  "node-failed": "a node failed",
  "out-of-memory": "it ran out of memory",
  "timed-out": "it reached its time limit",
  cancelled: "it was cancelled at the site",
  absent: "the batch system no longer knows it",
};

/** How long the runner's last record is waited for. NFS can hide a new file for a minute. */
const PATIENCE_MS: Readonly<Record<BatchEnd, number>> = {
  completed: 75_000,
  failed: 15_000,
  absent: 15_000,
  "node-failed": 1000,
  "out-of-memory": 1000,
  "timed-out": 1000,
  cancelled: 1000,
};

/** After the runner has recorded a failure, how long the batch system's word on its cause is waited for. */
const BATCH_END_MS = 15_000;

const MORE_TIME = "give it a larger WallTime";
const MORE_MEMORY = "give it a larger Memory";
/** In the runner's words, which remain when the batch system has forgotten the job. */
const OUT_OF_TIME = /^(Slurm ended the job: time limit|PBS ended the job: walltime |the job ran out of its wall time)/;
const OUT_OF_MEMORY = /^PBS ended the job: p?v?mem /;

const FOLDER_GONE: Verdict = {
  outcome: "deep",
  reason: "its folder is gone; was it purged, or has the site's workdir or batch system changed?",
  notRetried: "it may have run, or may still be running",
};

const REVOKED = "its claim was revoked";
export const NEVER_ARRIVED = "it did not reach the batch system";

/** What Slurm gives as the reason of a job that it is about to start. */
const ABOUT_TO_START = /^(|None|Prolog|Cleaning)$/;
/** A person is waiting. Nodes that are powered up for the job count as a queue, not here. */
const INTERACTIVE_START_MS = 120_000;

export function noRoom(reason: string): Verdict {
  return { outcome: "withdrawn", reason, busy: true };
}

export function judge(attempt: Attempt, report: AttemptReport, now: number, limits: TimeLimits): Finding {
  const { batch, record } = report;
  if (record?.end) return afterRecordedEnd(attempt, report, record.end, now);
  const hasRunner = report.claim === "runner" || attempt.claimed;
  if (batch === "pending" || batch === "running") {
    return hasRunner ? { kind: "under-way", odd: null } : awaitRunner(attempt, report, now, limits);
  }
  // A claim that is taken in a new folder keeps no runner from the old one.
  const isLost = report.folderGone === true && attempt.phase === "following";
  if (attempt.after && report.claim === "revoked") {
    // Its runner has found that its parents do not let it run.
    return { kind: "not-started", verdict: { outcome: "withdrawn", reason: withDetail(REVOKED, report.detail) } };
  }
  if (!hasRunner && !isLost) return { kind: "not-started", verdict: unstartedVerdict(attempt, batch, report.detail) };
  const odd = oddSince(attempt, "no-end", now);
  if (now - odd.since < PATIENCE_MS[isLost ? "completed" : batch]) return { kind: "under-way", odd };
  return { kind: "over", verdict: isLost ? FOLDER_GONE : batchVerdict(batch, record, report.detail) };
}

/** A payload that is killed for memory, or loses a node, seems to the runner to have exited by itself. */
function afterRecordedEnd(attempt: Attempt, { batch, record }: AttemptReport, end: RunEnd, now: number): Finding {
  const hasFailed = end.kind === "failed" || end.exitCode !== 0;
  if (hasFailed && batch === "running") {
    const odd = oddSince(attempt, "no-batch-end", now);
    if (now - odd.since < BATCH_END_MS) return { kind: "under-way", odd };
  }
  if (hasFailed && (batch === "out-of-memory" || batch === "timed-out" || batch === "node-failed")) {
    const seen = end.kind === "failed" ? end.reason : `the payload exited with ${end.exitCode}`;
    return { kind: "over", verdict: batchVerdict(batch, record, seen) };
  }
  return { kind: "over", verdict: recordedVerdict(record, end) };
}

function batchVerdict(batch: BatchEnd, record: RunRecord | null, detail: string): Verdict {
  // Without a record nothing shows that the payload did not start, and only a deep retry may run it again.
  const outcome = record?.payloadStarted === false ? "shallow" : "deep";
  const blamesSite = !["out-of-memory", "timed-out", "cancelled"].includes(batch);
  const reason = withDetail(BATCH_CAUSES[batch], detail);
  const failedHosts = batch === "node-failed" ? record?.hosts : undefined;
  const notRetried = outcome === "deep" ? exceededLimit(batch, detail, record) : undefined;
  return { outcome, reason, blamesSite, failedHosts, notRetried };
}

/** The same request would use up another allocation, to the same end, unless it goes on from a checkpoint. */
function exceededLimit(batch: BatchEnd, reason: string, record: RunRecord | null): string | undefined {
  if (batch === "timed-out" || OUT_OF_TIME.test(reason)) {
    if (record?.checkpoint === undefined) return MORE_TIME;
    return record.checkpoint === "unchanged" ? `it wrote no new checkpoint; ${MORE_TIME}` : undefined;
  }
  return batch === "out-of-memory" || OUT_OF_MEMORY.test(reason) ? MORE_MEMORY : undefined;
}

function awaitRunner(attempt: Attempt, report: AttemptReport, now: number, limits: TimeLimits): Finding {
  const givenUp = (reason: string): Finding => {
    return { kind: "not-started", verdict: { outcome: "shallow", reason, blamesSite: true } };
  };
  if (report.claim === "revoked") {
    return { kind: "not-started", verdict: { outcome: "withdrawn", reason: REVOKED } };
  }
  if (attempt.immediate && report.batch === "pending") return awaitStart(attempt, report, now, limits);
  const { queue_timeout = Number.POSITIVE_INFINITY } = limits;
  const start_timeout = Math.min(limits.start_timeout, attempt.immediate ? INTERACTIVE_START_MS : Infinity);
  if (report.batch === "pending") {
    const queuedAt = attempt.after ? (attempt.freedAt ?? now) : attempt.startedAt;
    if (now - queuedAt < queue_timeout) return { kind: "under-way", odd: null };
    return givenUp(withDetail(`it was still queued after ${formatDuration(queue_timeout)}`, report.detail));
  }
  const odd = oddSince(attempt, "no-runner", now);
  if (now - odd.since < start_timeout) return { kind: "under-way", odd };
  return givenUp(`the batch job ran for ${formatDuration(start_timeout)} without starting Drover's runner`);
}

/** It was to start at once, and is in a queue or has not been let into its slot. */
function awaitStart(attempt: Attempt, { detail }: AttemptReport, now: number, limits: TimeLimits): Finding {
  const withdrawn = (reason: string): Finding => ({ kind: "not-started", verdict: noRoom(reason) });
  if (!ABOUT_TO_START.test(detail)) return withdrawn(withDetail("it would have to queue", detail));
  const odd = oddSince(attempt, "no-start", now);
  if (now - odd.since < limits.interactive_timeout) return { kind: "under-way", odd };
  const what = attempt.guestOf === undefined ? "it was not started" : "the shared slot did not answer";
  return withdrawn(`${what} within ${formatDuration(limits.interactive_timeout)}`);
}

function oddSince({ odd }: Attempt, kind: Oddity["kind"], now: number): Oddity {
  return odd?.kind === kind && odd.since <= now ? odd : { kind, since: now };
}

function recordedVerdict(record: RunRecord | null, end: RunEnd): Verdict {
  if (end.kind === "exited") return { outcome: "exited", reason: null, exitCode: end.exitCode };
  const reason = oneLine(end.reason, 2000);
  if (reason.startsWith(ENDED_BY_CONSOLE)) {
    return { outcome: record?.payloadStarted ? "deep" : "shallow", reason, notRetried: "nobody waits for it" };
  }
  if (record?.payloadStarted) return { outcome: "deep", reason, notRetried: exceededLimit("failed", reason, record) };
  if (reason.startsWith(CACHE_LOSS) || reason.startsWith("SiteInput:")) return { outcome: "shallow", reason };
  // The other stages run what the user gave, so their failure says little of the site.
  const blamesSite = record?.stages.some(({ stage, status }) => stage === "stage-in" && status === "failed");
  return { outcome: "shallow", reason, blamesSite };
}

function unstartedVerdict(attempt: Attempt, batch: BatchEnd, detail: string): Verdict {
  if (attempt.phase === "sending" && batch === "absent") {
    return attempt.verdict ?? { outcome: "withdrawn", reason: NEVER_ARRIVED };
  }
  if (attempt.guestOf !== undefined) return noRoom("the batch job whose slot it was to share has ended");
  if (attempt.after && attempt.freedAt === undefined && batch === "cancelled") {
    return { outcome: "withdrawn", reason: "the batch system dropped it, as it does when a parent fails" };
  }
  const reason = withDetail(`${BATCH_CAUSES[batch]} before Drover's runner started`, detail);
  return { outcome: "shallow", reason, blamesSite: batch !== "cancelled" };
}

function withDetail(cause: string, detail: string): string {
  return detail.trim() === "" ? cause : `${cause}: ${oneLine(detail, 1000)}`;
}
