// For the mode that submits or polls: when the next job is due, and what to tell Nagios between two results.

import { formatDuration } from "../../base/units.ts";
import { isPassing, type ProbeResult } from "../../contracts/probes.ts";
import { type JobProbeRequest, timeoutOf } from "./request.ts";
import type { ProbeRun } from "./run.ts";

export interface Pace {
  /** From the start of one run to the start of the next. */
  readonly everyMs: number;
  /** From the end of a run that was CRITICAL or UNKNOWN. */
  readonly retryMs: number;
}

export interface StandingAnswer extends ProbeResult {
  /** The run that has no result yet. The rest is then of the one before it, if there was one. */
  readonly pending: { readonly jobId: string | null; readonly since: string; readonly progress: string } | null;
}

/** For the calls that notice the end of one run and start the next. */
const SLACK_MS = 3_600_000;

export function isDue(last: ProbeResult | undefined, { everyMs, retryMs }: Pace, now: number): boolean {
  if (last === undefined) return true;
  const sinceStart = now - Date.parse(last.startedAt);
  // After the clock was set back, the result's age is not known.
  if (sinceStart < 0 || sinceStart >= everyMs) return true;
  return !isPassing(last.status) && now - Date.parse(last.endedAt) >= retryMs;
}

/** The last result stands while the next job is under way: a failure must not clear because a job was submitted. */
export function standingAnswer(
  { last, run }: { readonly last?: ProbeResult; readonly run?: ProbeRun },
  request: JobProbeRequest,
  { everyMs }: Pace,
  now: number,
): StandingAnswer {
  const pending = run ? { jobId: run.jobId ?? null, since: iso(run.startedAt), progress: run.progress } : null;
  const news = run && `${run.jobId === undefined ? "the job" : `job ${run.jobId}`} is ${run.progress}`;
  const age = last && now - Date.parse(last.endedAt);
  if (last && age !== undefined && (run === undefined || age <= everyMs + timeoutOf(request) + SLACK_MS)) {
    const remarks = [age >= 60_000 && `${formatDuration(age - (age % 60_000))} ago`, news && `now ${news}`];
    const remark = remarks.filter(Boolean).join("; ");
    return { ...last, summary: remark ? `${last.summary} (${remark})` : last.summary, pending };
  }
  const summary = `no ${last ? "recent result" : "result yet"}: ${news ?? "another call is submitting the job"}`;
  return {
    probe: request.probe,
    site: run?.target?.site ?? request.site ?? request.host ?? "",
    host: run?.target?.host ?? request.host ?? request.site ?? "",
    status: "UNKNOWN",
    summary,
    findings: [{ code: "pending", status: "UNKNOWN", message: summary }],
    flavours: [],
    startedAt: iso(run?.startedAt ?? now),
    endedAt: iso(now),
    pending,
  };
}

function iso(time: number): string {
  return new Date(time).toISOString();
}
