// Calls for the broker's jobs. Each may be made again.

import { InputError, messageOf } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import type { LogStream } from "../contracts/attempt.ts";
import type {
  BrokerLimits,
  Checksums,
  JobDetail,
  JobNews,
  JobState,
  JobSummary,
  MatchAnswer,
  MatchQuestion,
  Submission,
  Submitted,
} from "../contracts/broker.ts";
import type { WorkflowView } from "../contracts/workflow.ts";
import type { Connection } from "./connection.ts";
import { open, request, UnreachableError, withQuery } from "./http.ts";
import { groupOf, type JobGroup } from "./job-group.ts";

export interface JobQuery {
  readonly states?: readonly JobState[];
  readonly group?: string;
  readonly everyone?: boolean;
  readonly limit?: number;
}

function jobPath(id: string): string {
  return `/broker/jobs/${checkedId(id)}`;
}

export function checkedId(id: string): string {
  if (/^[\w-]{1,64}$/.test(id)) return id;
  throw new InputError(`"${oneLine(id, 80)}" is not a job's id; \`drover job list\` has those`);
}

export function limitsOf(broker: Connection): Promise<BrokerLimits> {
  return request(broker, "GET", "/broker/limits");
}

export async function missingFiles(broker: Connection, sums: string[]): Promise<string[]> {
  return (await request<Checksums>(broker, "POST", "/broker/files/missing", { sums })).sums;
}

export async function sendFile(broker: Connection, sha256: string, content: NodeJS.ReadableStream): Promise<void> {
  await request(broker, "PUT", `/broker/files/${sha256}`, content);
}

export function submitJobs(broker: Connection, submission: Submission): Promise<Submitted> {
  return request(broker, "POST", "/broker/jobs", submission);
}

export function matchJob(broker: Connection, spec: MatchQuestion): Promise<MatchAnswer> {
  return request(broker, "POST", "/broker/match", spec);
}

export function listJobs(broker: Connection, { states, ...query }: JobQuery = {}): Promise<JobSummary[]> {
  return request(broker, "GET", withQuery("/broker/jobs", { ...query, state: states?.join(",") }));
}

export function showJob(broker: Connection, id: string): Promise<JobDetail> {
  return request(broker, "GET", jobPath(id));
}

export async function readGroup(broker: Connection, id: string): Promise<JobGroup> {
  return groupOf(await request<WorkflowView>(broker, "GET", `/broker/workflows/${checkedId(id)}`));
}

export async function findJobOrGroup(broker: Connection, id: string): Promise<JobDetail | JobGroup> {
  try {
    return await showJob(broker, id);
  } catch (error) {
    if (error instanceof InputError) return await readGroup(broker, id);
    throw error;
  }
}

/** Answers once the job differs from the version that was seen, or after a while. */
export function nextNews(broker: Connection, id: string, seen: string | undefined): Promise<JobNews> {
  return request(broker, "GET", withQuery(`${jobPath(id)}/next`, { seen }));
}

export function cancelJob(broker: Connection, id: string): Promise<JobSummary[]> {
  return request(broker, "POST", `${jobPath(id)}/cancel`, {});
}

/** False while its site has yet to be cleaned. */
export async function forgetJob(broker: Connection, id: string): Promise<boolean> {
  return (await request<{ forgotten: boolean }>(broker, "DELETE", jobPath(id))).forgotten;
}

export function readLog(
  broker: Connection,
  id: string,
  part: { stream: LogStream; offset: number; attempt?: number },
): AsyncIterable<Buffer> {
  return download(broker, withQuery(`${jobPath(id)}/log`, part));
}

export function readOutput(broker: Connection, id: string, path: string): AsyncIterable<Buffer> {
  return download(broker, withQuery(`${jobPath(id)}/output`, { path }));
}

/** Only a broker that runs without a head has this. */
export async function askToStepDown(broker: Connection): Promise<void> {
  await request(broker, "POST", "/broker/step-down", {});
}

async function* download(broker: Connection, path: string): AsyncIterable<Buffer> {
  const response = await open(broker, "GET", path);
  try {
    yield* response;
  } catch (cause) {
    throw new UnreachableError(`the transfer from ${broker.url} broke off: ${messageOf(cause)}`, { cause });
  }
}
