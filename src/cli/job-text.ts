// The broker's jobs, in words and tables.

import { oneLine, plural } from "../base/text.ts";
import { formatDuration, formatSize } from "../base/units.ts";
import type { AttemptView, JobDetail, JobSummary } from "../contracts/broker.ts";
import { saysLoginNeeded } from "../contracts/ssh-address.ts";
import { commandText } from "./command-text.ts";
import { localTime } from "./node-text.ts";
import { table } from "./output.ts";
import { transferText } from "./progress.ts";

const SHOWN_FILES = 10;

const OUTCOMES: Readonly<Record<AttemptView["outcome"], string>> = {
  open: "under way",
  exited: "ran to its end",
  shallow: "failed before the program started",
  deep: "failed after the program had started",
  withdrawn: "withdrawn before it ran",
  cancelled: "cancelled",
};

/** As the runner and the batch systems word them. */
const OUT_OF_TIME = /time limit|its wall time|walltime \S+ exceeded/i;
const OUT_OF_MEMORY = /out of memory|memory limit|mem \S+ exceeded/i;

const line = (text: string): string => oneLine(text, 2500);
const indent = (text: string): string => `  ${text}`;
const between = (from: string, to: string | null): string =>
  formatDuration((to === null ? Date.now() : Date.parse(to)) - Date.parse(from));

/** Such as `running at alpha`, or `done at alpha, exit code 0`. */
export function standingOf({ state, site, exitCode, unknown, reason, guestOf }: JobSummary): string {
  const namesSite = [`failed at ${site} `, `refused by ${site}:`, `withdrawn from ${site}:`].some((start) =>
    reason?.startsWith(start),
  );
  const where = site === null || state === "waiting" || namesSite ? "" : ` at ${site}`;
  const slot = guestOf === undefined ? "" : `, in the slot of job ${guestOf}`;
  const result = exitCode === null ? "" : `, exit code ${exitCode}`;
  return line(`${unknown ? "last seen " : ""}${state}${where}${slot}${result}${reason ? `: ${reason}` : ""}`);
}

export function transferOf({ transfer }: JobDetail): string | undefined {
  if (transfer === null) return undefined;
  const what = transfer.direction === "in" ? "sending input to the site" : "fetching output from the site";
  return transferText(what, transfer.bytes, transfer.totalBytes);
}

export function listLines(jobs: readonly JobSummary[], withOwner = false): string[] {
  const rows = jobs.map((job) => [
    job.id,
    ...(withOwner ? [job.owner] : []),
    oneLine(job.name, 40),
    job.unknown ? `${job.state}?` : job.state,
    String(job.exitCode ?? "-"),
    job.site ?? "-",
    String(job.cpus),
    localTime(job.submittedAt),
    oneLine(job.reason ?? (job.guestOf === undefined ? "" : `in the slot of job ${job.guestOf}`), 80),
  ]);
  const titles = [
    "ID",
    ...(withOwner ? ["OWNER"] : []),
    "NAME",
    "STATE",
    "EXIT",
    "SITE",
    "CPUS",
    "SUBMITTED",
    "REASON",
  ];
  return table([titles, ...rows]);
}

export function statusLines(job: JobDetail): string[] {
  const latest = job.attempts.slice(-(job.attempts.at(-1)?.part?.count ?? 1)).reverse();
  const rows: [string, string | null | undefined][] = [
    ["Command", commandText(job)],
    ["Group", job.group],
    ["Submitted", `${localTime(job.submittedAt)} by ${job.owner}, for ${plural(job.cpus, "CPU")}`],
    ["Ended", job.endedAt && `${localTime(job.endedAt)}, after ${between(job.submittedAt, job.endedAt)}`],
    ...latest.map((attempt): [string, string] => [`Attempt ${attempt.number}`, placeOf(attempt)]),
    ["Transfer", transferOf(job)],
    ["Output", filesOf(job)],
    ...job.warnings.map((warning): [string, string] => ["Warning", warning]),
  ];
  const given = rows.flatMap(([title, value]) => (value ? [[title, value]] : []));
  return [headline(job), ...table(given).map(indent)];
}

export function whyLines(job: JobDetail): string[] {
  const timeline = job.timeline.map(({ time, state, message }) => [localTime(time), state, message]);
  const advice = adviceOn(job);
  return [
    headline(job),
    ...job.warnings.map((warning) => line(`Warning: ${warning}`)),
    ...job.attempts.flatMap((attempt) => ["", ...attemptLines(attempt)]),
    "",
    "Timeline",
    ...table(timeline).map(indent),
    ...(advice === undefined ? [] : ["", advice]),
  ];
}

function headline(job: JobDetail): string {
  return `${job.id} (${oneLine(job.name, 80)}): ${standingOf(job)}`;
}

function placeOf(attempt: AttemptView): string {
  const { site, queue, subCluster, batchId, hosts, guestOf, performanceLoss, overtakes, part } = attempt;
  const parts = [
    `${site}, queue ${queue}`,
    subCluster && `sub-cluster ${subCluster}`,
    batchId && `batch job ${batchId}`,
    hosts && `on ${oneLine(hosts, 200)}`,
    part && `${part.index === 0 ? "the lead" : `part ${part.index + 1}`} of ${part.count}, ${plural(part.cpus, "CPU")}`,
    guestOf && `in the slot of job ${guestOf}`,
    performanceLoss !== undefined && `which gives up ${performanceLoss}%`,
    overtakes && "overtaking batch jobs",
  ];
  return parts.filter(Boolean).join(", ");
}

function attemptLines(attempt: AttemptView): string[] {
  const { number, outcome, reason, startedAt, endedAt, stages } = attempt;
  const ending = `${OUTCOMES[outcome]}, after ${between(startedAt, endedAt)}${reason ? `: ${reason}` : ""}`;
  return [
    line(`Attempt ${number} at ${placeOf(attempt)}`),
    indent(line(ending)),
    ...table(stages.map(({ stage, status, message }) => [stage, status, message])).map(indent),
  ];
}

function filesOf({ outputs }: JobDetail): string {
  const shown = outputs.slice(0, SHOWN_FILES).map(({ path, bytes }) => `${path} (${formatSize(bytes)})`);
  const more = outputs.length - shown.length;
  return shown.join(", ") + (more === 0 ? "" : ` and ${more} more`);
}

function adviceOn(job: JobDetail): string | undefined {
  if (saysLoginNeeded(job.reason)) return "`drover site connect` logs in. Jobs that a site has go on there meanwhile.";
  if (job.unknown) return "Its site does not answer. The job may well be running, so it is not sent elsewhere.";
  if (job.state === "waiting") return "`drover job match FILE` says for each queue why it does not fit.";
  if (job.state === "done" && job.exitCode !== 0) {
    return `That is the program's own exit code, so it was not tried again. See \`drover job logs ${job.id}\`.`;
  }
  if (job.state !== "aborted") return undefined;
  return adviceAfter(job.attempts.filter(({ part }) => !part?.index));
}

/** For a job that was aborted. More attempts are no cure for what would happen again. */
export function adviceAfter(attempts: readonly Pick<AttemptView, "outcome" | "reason">[]): string | undefined {
  const last = attempts.at(-1);
  if (last?.outcome !== "deep" && last?.outcome !== "shallow") return undefined;
  const reason = last.reason ?? "";
  if (OUT_OF_TIME.test(reason)) return "Give the job a longer WallTime.";
  if (OUT_OF_MEMORY.test(reason)) return "Give the job more Memory, or spread it over more hosts.";
  if (attempts.length > 1 && attempts.every((attempt) => attempt.reason === reason)) {
    return "Every attempt failed in the same way, so more of them are unlikely to help.";
  }
  return last.outcome === "deep"
    ? "A higher RetryCount allows more attempts after the program has started."
    : "A higher ShallowRetryCount allows more attempts before the program starts.";
}
