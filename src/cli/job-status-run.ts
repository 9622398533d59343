// `drover job list`, `status`, `why`, `wait` and `cancel`.

import { InputError } from "../base/errors.ts";
import { didYouMean, oneLine, plural } from "../base/text.ts";
import { cancelJob, findJobOrGroup, listJobs, showJob } from "../client/broker.ts";
import { causesIn, hasSucceeded, isGroup } from "../client/job-group.ts";
import { JOB_STATES, type JobState } from "../contracts/broker.ts";
import { brokerFor } from "./job-broker.ts";
import { groupLines, resubmissionAdvice } from "./job-group-text.ts";
import { listLines, statusLines, whyLines } from "./job-text.ts";
import { waitForEnd } from "./job-wait.ts";
import { type JsonOption, note, print, report } from "./output.ts";

interface ListFlags extends JsonOption {
  readonly state?: string;
  readonly group?: string;
  readonly everyone?: boolean;
  readonly limit: number;
}

const STORIES_A_GROUP = 3;

export async function list(flags: ListFlags, configFile: string | undefined): Promise<void> {
  const { group, everyone, limit } = flags;
  const states = flags.state?.split(",").map(stateNamed);
  const jobs = await brokerFor(configFile).call((broker) => listJobs(broker, { states, group, everyone, limit }));
  if (jobs.length === 0 && !flags.json) return note("There are no such jobs.");
  report(flags, jobs, () => listLines(jobs, everyone));
  if (jobs.length === limit) note(`These are the newest ${limit}; --limit shows more.`);
}

function stateNamed(typed: string): JobState {
  const state = JOB_STATES.find((known) => known === typed.trim().toLowerCase());
  if (state) return state;
  const hint = didYouMean(typed, JOB_STATES) || `; the states are ${JOB_STATES.join(", ")}`;
  throw new InputError(`--state: there is no state "${oneLine(typed)}"${hint}`);
}

export async function status(id: string, flags: JsonOption, configFile: string | undefined): Promise<void> {
  const found = await brokerFor(configFile).call((broker) => findJobOrGroup(broker, id));
  report(flags, found, () => (isGroup(found) ? groupLines(found) : statusLines(found)));
}

export async function why(id: string, flags: JsonOption, configFile: string | undefined): Promise<void> {
  const session = brokerFor(configFile);
  const found = await session.call((broker) => findJobOrGroup(broker, id));
  if (!isGroup(found)) return report(flags, found, () => whyLines(found));
  // One job's story for each of the commonest causes.
  const stories: string[] = [];
  for (const { job } of causesIn(found).slice(0, STORIES_A_GROUP)) {
    stories.push("", ...whyLines(await session.call((broker) => showJob(broker, job.id))));
  }
  report(flags, found, () => [...groupLines(found), ...stories, ...resubmissionAdvice(found)]);
}

export async function wait(id: string, flags: JsonOption, configFile: string | undefined): Promise<void> {
  const ended = await waitForEnd(brokerFor(configFile), id);
  if (flags.json) print(JSON.stringify(ended, null, 2));
  if (!hasSucceeded(ended)) process.exitCode = 1;
}

export async function cancel(id: string, flags: JsonOption, configFile: string | undefined): Promise<void> {
  const session = brokerFor(configFile);
  const cancelled = await session.call((broker) => cancelJob(broker, id));
  const found = await session.call((broker) => findJobOrGroup(broker, id));
  report(flags, found, () => {
    if (cancelled.length === 0) return [`${found.id} was over already: ${found.state}`];
    return [isGroup(found) ? `${plural(cancelled.length, "job")} of ${found.id} cancelled` : `${found.id} cancelled`];
  });
}
