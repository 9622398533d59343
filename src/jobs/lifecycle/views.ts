// Jobs as the API shows them.

import type { AttemptView, JobDetail, JobSummary } from "../../contracts/broker.ts";
import { sitesOf, underWayWith } from "../coallocation/parts.ts";
import { outputsOf, warningsOf } from "../coallocation/set-results.ts";
import { waitingFor } from "../workflow/gate.ts";
import { type Attempt, type Job, type JobOrder, jobOfAttempt, openAttempt, sinceSubmission } from "./job.ts";
import type { TimelineRow } from "./job-rows.ts";

const iso = (time: number): string => new Date(time).toISOString();

/** What the running broker knows of a job beyond the store. */
export interface Outlook {
  /** Why the site of its open attempt cannot be reached. */
  readonly silence: string | undefined;
  readonly silentSite?: string;
  /** The site that it is about to be sent to. */
  readonly boundFor: string | undefined;
}

export function summaryOf(job: Job, outlook: Outlook): JobSummary {
  const last = sinceSubmission(job).at(-1);
  return {
    id: job.id,
    group: job.submission === job.id ? null : job.submission,
    name: job.name,
    owner: job.owner.name,
    state: job.state,
    exitCode: job.exitCode,
    reason: reasonOf(job, outlook),
    unknown: outlook.silence !== undefined,
    site: job.skipped || last === undefined ? null : sitesOf(job, last),
    cpus: job.cpus,
    submittedAt: iso(job.submittedAt),
    endedAt: job.endedAt === null ? null : iso(job.endedAt),
    guestOf: hostOf(openAttempt(job)),
  };
}

/** While it is being sent, it may yet find free slots. */
function hostOf(attempt: Attempt | undefined): string | undefined {
  return attempt?.guestOf === undefined || attempt.batchId === null ? undefined : jobOfAttempt(attempt.guestOf);
}

function reasonOf(job: Job, { silence, silentSite, boundFor }: Outlook): string | null {
  const attempt = openAttempt(job);
  const isHeld = boundFor === job.heldFor;
  if (attempt === undefined) return boundFor === undefined || isHeld ? job.reason : `about to be sent to ${boundFor}`;
  const unreachable = silence === undefined ? undefined : `${silentSite ?? attempt.site} cannot be reached: ${silence}`;
  if (job.state !== "cancelled") return unreachable ?? whyQueued(job, attempt) ?? job.reason;
  const untold = underWayWith(job, attempt).find(({ told, phase }) => !told && phase !== "collecting");
  if (untold === undefined) return job.reason;
  return `${job.reason}, but it may still run: ${unreachable ?? `${untold.site} has not confirmed it`}`;
}

/** In place of the batch system's own word for it. */
function whyQueued({ state, reason }: Job, attempt: Attempt): string | undefined {
  const { after, freedAt, waitsBecause, site, queue } = attempt;
  if (waitsBecause !== undefined && state === "scheduled") {
    return `it waits as asked, in ${site}/${queue}${reason ? ` (${reason})` : ""}, since ${waitsBecause}`;
  }
  const isBehind = after && freedAt === undefined && state === "scheduled" && /^(Dependency|$)/.test(reason ?? "");
  return isBehind ? waitingFor(after.map(({ name }) => name)) : undefined;
}

export function detailOf(
  job: Job,
  summary: JobSummary,
  more: { order: JobOrder; timeline: readonly TimelineRow[]; transfer: JobDetail["transfer"] },
): JobDetail {
  const last = sinceSubmission(job).at(-1);
  const { executable, arguments: words } = more.order.spec.payload;
  return {
    ...summary,
    executable,
    arguments: words,
    ...(more.order.spec.payload.console && { interactive: true }),
    attempts: job.attempts.map(viewOf),
    timeline: more.timeline.map(({ time, state, attempt = null, message }) => ({
      time: iso(time),
      state,
      attempt,
      message,
    })),
    transfer: more.transfer,
    outputs: last && last.endedAt !== null ? outputsOf(job, last) : [],
    warnings: job.cleared ? [CLEARED] : warningsOf(job, last),
  };
}

export const CLEARED = "its logs and output have been removed (broker.keep_outputs)";

function viewOf(attempt: Attempt): AttemptView {
  const { number, site, queue, subCluster, batchId, hosts, endedAt, part } = attempt;
  const verdict = endedAt === null ? null : attempt.verdict;
  return {
    number,
    site,
    queue,
    subCluster,
    batchId,
    hosts,
    outcome: verdict?.outcome ?? "open",
    reason: verdict?.reason ?? null,
    startedAt: iso(attempt.startedAt),
    endedAt: endedAt === null ? null : iso(endedAt),
    guestOf: hostOf(attempt),
    performanceLoss: attempt.performanceLoss,
    overtakes: attempt.immediate?.way === "overtaking" || undefined,
    part: part && { lead: part.lead, index: part.index, count: part.count, cpus: part.cpus },
    stages: attempt.stages.map((stage) =>
      endedAt !== null && stage.status === "running" ? { ...stage, status: "failed", message: "cut off" } : stage,
    ),
  };
}
