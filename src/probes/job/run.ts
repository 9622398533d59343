// One run of a job probe, as steps that never wait for the job. Its state is plain JSON.
//
//   let run = planRun(request, now, previous);
//   until (run.phase === "over"): run = await advanceRun(run, { broker, clock, save });
//
// `run.result` is there from the phase "clearing" on. Whatever step a crash cuts off is made again from the last state
// that was saved, without a second job. A step throws if the broker does; the run can then be advanced again later.

import { randomUUID } from "node:crypto";
import * as z from "zod";
import type { Clock } from "../../base/clock.ts";
import { InputError, messageOf } from "../../base/errors.ts";
import { isOver, type JobDetail } from "../../contracts/broker.ts";
import { boundResult, type ProbeFinding, type ProbeResult, probeResult, worstStatus } from "../../contracts/probes.ts";
import { describeJob, specOf, submissionFor } from "./description.ts";
import { judgeJob, type Verdict, whereabouts } from "./judge-job.ts";
import { locate } from "./locate.ts";
import type { ProbeBroker } from "./probe-broker.ts";
import { flavourNames, JOB_PROBES, type JobProbeRequest, jobProbeRequest, target, timeoutOf } from "./request.ts";

/** How long a broker that has just started is given to read its sites. */
const FIRST_READING_MS = 60_000;

export const probeRun = z.object({
  phase: z.enum(["locating", "submitting", "following", "clearing", "over"]),
  request: jobProbeRequest,
  /** The submission's, so that sending it again makes no second job. */
  key: z.string(),
  startedAt: z.number(),
  /** Those before this run, until it has its result. A run that can tell nothing leaves the count as it is. */
  timeoutsInRow: z.number().int().min(0),
  target: target.optional(),
  jobId: z.string().optional(),
  /** For people: where the job is. */
  progress: z.string(),
  /** A run that was abandoned has none. */
  result: probeResult.optional(),
});
export type ProbeRun = z.infer<typeof probeRun>;

export interface RunSetting {
  readonly broker: ProbeBroker;
  readonly clock: Clock;
  /** Is given each new state before the next step is made. */
  save?(run: ProbeRun): void | Promise<void>;
}

/** Throws InputError for a request that can never be submitted. `previous` is the last run of this probe there. */
export function planRun(request: JobProbeRequest, now: number, previous?: Pick<ProbeRun, "timeoutsInRow">): ProbeRun {
  if (request.site === undefined && request.host === undefined) throw new InputError("name a site or a host");
  const flavours = flavourNames(request.flavours ?? []);
  specOf(describeJob(request, { site: "site", flavours, areFlavoursKnown: true }));
  const timeoutsInRow = previous?.timeoutsInRow ?? 0;
  return {
    phase: "locating",
    request,
    key: randomUUID(),
    startedAt: now,
    timeoutsInRow,
    progress: "not yet submitted",
  };
}

/** Makes the steps that can be made now. */
export async function advanceRun(from: ProbeRun, setting: RunSetting): Promise<ProbeRun> {
  for (let run = from; ; ) {
    const next = await step(run, setting);
    if (next !== run) await setting.save?.(next);
    if (next.phase === run.phase) return next;
    run = next;
  }
}

/** Cancels the job. Advance what this gives until it is over. */
export async function abandonRun(run: ProbeRun, setting: RunSetting): Promise<ProbeRun> {
  // Only the broker knows whether a submission that was cut off has arrived.
  const { jobId } = run.phase === "submitting" ? await submit(run, setting) : run;
  const next: ProbeRun = { ...run, jobId, phase: jobId === undefined || run.phase === "over" ? "over" : "clearing" };
  await setting.save?.(next);
  return await advanceRun(next, setting);
}

/** The result of a run that can tell nothing. */
export function unknownResult(run: ProbeRun, code: string, message: string, now: number): ProbeResult {
  return resultOf(run, { findings: [{ code, status: "UNKNOWN", message }], flavours: [] }, now);
}

async function step(run: ProbeRun, setting: RunSetting): Promise<ProbeRun> {
  switch (run.phase) {
    case "locating":
      return await findTarget(run, setting);
    case "submitting":
      return await submit(run, setting);
    case "following":
      return await follow(run, setting);
    case "clearing":
      return await clear(run, setting);
    case "over":
      return run;
  }
}

async function findTarget(run: ProbeRun, { broker, clock }: RunSetting): Promise<ProbeRun> {
  const found = await locate(broker, run.request);
  if (!("why" in found)) return { ...run, phase: "submitting", target: found };
  if (found.isEarly && clock.now() - run.startedAt < Math.min(FIRST_READING_MS, timeoutOf(run.request))) return run;
  const message = `the broker has no way to reach ${run.request.site ?? run.request.host}: ${found.why}`;
  return { ...run, phase: "over", result: unknownResult(run, "unreachable", message, clock.now()) };
}

async function submit(run: ProbeRun, { broker, clock }: RunSetting): Promise<ProbeRun> {
  if (run.target === undefined) return { ...run, phase: "locating" };
  try {
    const jobId = await broker.submit(submissionFor(describeJob(run.request, run.target), run.key));
    return { ...run, phase: "following", jobId, progress: "submitted" };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    const message = `the broker does not take the job: ${error.message}`;
    return { ...run, phase: "over", result: unknownResult(run, "not-accepted", message, clock.now()) };
  }
}

async function follow(run: ProbeRun, { broker, clock }: RunSetting): Promise<ProbeRun> {
  const { request, target, jobId } = run;
  const job = jobId === undefined ? undefined : await broker.show(jobId);
  const now = clock.now();
  if (job === undefined || target === undefined) {
    return {
      ...run,
      phase: "over",
      result: unknownResult(run, "lost", `the broker no longer knows job ${jobId}`, now),
    };
  }
  const isLate = !isOver(job.state) && now - run.startedAt >= timeoutOf(request);
  if (!isLate && !isOver(job.state)) {
    const progress = whereabouts(job);
    return progress === run.progress ? run : { ...run, progress };
  }
  let log = "";
  try {
    log = await logOf(broker, job);
  } catch (error) {
    if (!(error instanceof InputError) && !isLate) throw error;
    if (job.state === "done") {
      const message = `the output of job ${job.id} cannot be read: ${messageOf(error)}`;
      return { ...run, phase: "clearing", result: unknownResult(run, "lost", message, now) };
    }
  }
  const timeouts = isLate ? run.timeoutsInRow + 1 : undefined;
  const ended = job.endedAt === null ? now : Date.parse(job.endedAt);
  const result = resultOf(run, judgeJob({ request, target, job, log, timeoutsInRow: timeouts }), ended);
  const timeoutsInRow = timeouts ?? (result.status === "UNKNOWN" ? run.timeoutsInRow : 0);
  return { ...run, phase: "clearing", result, timeoutsInRow, progress: "being removed" };
}

async function logOf(broker: ProbeBroker, { id, attempts, unknown }: JobDetail): Promise<string> {
  if (unknown || !attempts.at(-1)?.stages.length) return "";
  return `${await broker.readLog(id, "stdout")}\n${await broker.readLog(id, "stderr")}`;
}

async function clear(run: ProbeRun, { broker }: RunSetting): Promise<ProbeRun> {
  if (run.jobId !== undefined) {
    await broker.cancel(run.jobId);
    if (!(await broker.forget(run.jobId))) return run;
  }
  return { ...run, phase: "over" };
}

/** What was known before the job ran. */
function remarksOn({ request: { unlisted }, target }: ProbeRun): ProbeFinding[] {
  const remarks = (target?.elsewhere ?? []).map((flavour): ProbeFinding => {
    return { code: "untested", status: "OK", message: `${flavour} is not tested: only other nodes publish it` };
  });
  return unlisted === undefined ? remarks : [{ code: "unlisted", status: "WARNING", message: unlisted }, ...remarks];
}

function resultOf(run: ProbeRun, { findings: found, flavours }: Verdict, end: number): ProbeResult {
  const { request, target, startedAt } = run;
  const remarks = remarksOn(run);
  const findings = [...found, ...remarks];
  const status = worstStatus(findings.map((finding) => finding.status));
  const gravest = found.filter((finding) => finding.status === status);
  const { hosts, ranksAHost } = JOB_PROBES[request.probe];
  const names = flavours.map(({ flavour }) => flavour).join(", ");
  const faults = gravest.map(({ flavour, message }) => (flavour === undefined ? message : `${flavour}: ${message}`));
  const passed = `${names} ran on ${hosts * ranksAHost} slots of ${hosts} hosts, and the results were collected`;
  return boundResult({
    probe: request.probe,
    site: target?.site ?? request.site ?? request.host ?? "",
    host: target?.host ?? request.host ?? request.site ?? "",
    status,
    summary: [...(faults.length > 0 ? faults : [passed]), ...remarks.map(({ message }) => message)].join("; "),
    findings,
    flavours,
    startedAt: new Date(startedAt).toISOString(),
    endedAt: new Date(Math.max(startedAt, end)).toISOString(),
  });
}
