// What a probe's job comes to, from the broker's record of it and what it printed.

import { formatDuration } from "../../base/units.ts";
import type { JobDetail } from "../../contracts/broker.ts";
import type { FlavourResult, ProbeFinding } from "../../contracts/probes.ts";
import { BATCH_CAUSES } from "../../jobs/lifecycle/judge.ts";
import { isAbsent, type Judged, judgeTrial, stageOf } from "./judge-trial.ts";
import { notesIn } from "./program.ts";
import { type JobProbeRequest, type Target, timeoutOf } from "./request.ts";
import { printedIn, readTrials, type Trial } from "./transcript.ts";

export interface Evidence {
  readonly request: JobProbeRequest;
  readonly target: Target;
  readonly job: JobDetail;
  /** Its standard output, and then its standard error. */
  readonly log: string;
  /** If it has not ended in time: which timeout in a row this is. */
  readonly timeoutsInRow?: number;
}

export interface Verdict {
  readonly findings: ProbeFinding[];
  readonly flavours: FlavourResult[];
}

/** A site that will not serve this person may well run MPI for others. */
const OF_THE_OWNER = /account|denied|not (permitted|allowed)|unauthori[sz]ed|invalid user|bad UID|certificate|role/i;

export function judgeJob(evidence: Evidence): Verdict {
  const { request, target, job, log } = evidence;
  const trials = readTrials(log);
  const judged: Judged[] = [];
  const unfinished: string[] = [];
  for (const flavour of target.flavours) {
    const trial = trials.find((each) => each.flavour === flavour);
    if (trial?.exitStatus === undefined) unfinished.push(flavour);
    else if (target.areFlavoursKnown || !isAbsent(trial)) judged.push(judgeTrial(trial, request));
  }
  const findings = judged.flatMap((each) => each.findings);
  const flavours = judged.map(({ result }) => result);
  const current = trials.find(({ exitStatus }) => exitStatus === undefined);

  if (unfinished.length > 0 || job.state !== "done") {
    const cause = whyUnfinished(evidence, current);
    findings.push(cause);
    const output = current?.output ?? printedIn(log);
    flavours.push(...unfinished.map((flavour) => ({ flavour, status: cause.status, stage: cause.stage, output })));
  } else if (judged.length === 0) {
    const message = `compilation fails: the site publishes no flavour, and has none of ${target.flavours.join(", ")}`;
    findings.push({ code: "compile-failed", status: "CRITICAL", stage: "compile", message });
  }
  const queue = job.attempts.at(-1)?.queue;
  return {
    findings: findings.map((finding) => ({ ...finding, queue })),
    flavours: flavours.map((flavour) => ({ ...flavour, jobId: job.id })),
  };
}

export function whereabouts({ state, reason }: JobDetail): string {
  const words = state === "scheduled" ? "queued" : state;
  return reason === null ? words : `${words} (${reason})`;
}

function whyUnfinished({ request, job, log, timeoutsInRow }: Evidence, current: Trial | undefined): ProbeFinding {
  const stage = current && stageOf(current);
  const reason = job.reason ?? `it exited with status ${job.exitCode}`;
  if (timeoutsInRow !== undefined) {
    const again = timeoutsInRow > 1 ? `, ${timeoutsInRow} times in a row` : "";
    return {
      code: "timeout",
      status: request.probe === "simple" && timeoutsInRow > 1 ? "CRITICAL" : "WARNING",
      stage: stage ?? (job.state === "running" ? "run" : "queue"),
      message: `timeout after ${formatDuration(timeoutOf(request))}${again}: the job is cancelled; it was ${whereabouts(job)}`,
    };
  }
  if (job.state === "cancelled" || reason.includes(BATCH_CAUSES.cancelled)) {
    return { code: "cancelled", status: "UNKNOWN", stage: stage ?? "queue", message: `no result: ${reason}` };
  }
  if (job.attempts.every(({ outcome }) => outcome === "withdrawn")) {
    const status = job.attempts.length === 0 || OF_THE_OWNER.test(reason) ? "UNKNOWN" : "CRITICAL";
    return { code: "not-accepted", status, stage: "submit", message: `the job was not accepted: ${reason}` };
  }
  const [sought] = notesIn(log, "no-launcher");
  if (sought !== undefined) {
    const lack = sought ? `${sought} is not on the node` : "neither I2G_MPI_START nor the PATH has an mpi-start";
    return { code: "run-failed", status: "CRITICAL", stage: "run", message: `the run fails: ${lack}` };
  }
  const failed = job.attempts.at(-1)?.stages.find(({ status }) => status === "failed")?.stage;
  const before = failed === undefined || failed === "payload" ? "run" : failed;
  return { code: "run-failed", status: "CRITICAL", stage: stage ?? before, message: `the job fails: ${reason}` };
}
