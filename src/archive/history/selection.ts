// Which nodes and which time a question is about, from its hostlist, group and job.

import { InputError, NotFoundError } from "../../base/errors.ts";
import { didYouMean, oneLine } from "../../base/text.ts";
import type { BatchJob } from "../../contracts/batch.ts";
import type { JobQuery, JobRun } from "../../contracts/jobs.ts";
import { type HistoryQuery, namedNodes } from "../../contracts/metrics.ts";
import type { Stay } from "./job-samples.ts";

export interface NodeGroup {
  readonly name: string;
  nodes(): Iterable<string>;
}

export interface SelectionSources {
  /** Of two with one name, the first counts. */
  groups(): readonly NodeGroup[];
  findRuns(query: JobQuery): Promise<JobRun[]>;
  /** What the batch system lists now, waiting jobs too. */
  queuedJobs(): readonly BatchJob[];
  now(): number;
}

export interface Selection {
  /** Undefined for all. */
  readonly nodes: ReadonlySet<string> | undefined;
  readonly since: number;
  readonly until: number;
  /** Where a job was named. */
  readonly stays?: readonly Stay[];
}

const DEFAULT_SPAN_MS = 3_600_000;
const MAX_RUNS = 10_000;
// Batch systems cut the fraction of a second off the time of an end.
const END_SLACK_MS = 1000;

export async function select(query: Omit<HistoryQuery, "name">, sources: SelectionSources): Promise<Selection> {
  // The end is not included, and a sample may be as new as now.
  const now = sources.now() + 1;
  const givenUntil = query.until === undefined ? undefined : Date.parse(query.until);
  const stays = query.job === undefined ? undefined : await staysOf(query.job.trim(), givenUntil, now, sources);
  const until = givenUntil ?? (stays ? Math.max(...stays.map((stay) => stay.until)) : now);
  const defaultSince = stays ? Math.min(...stays.map((stay) => stay.since)) : until - DEFAULT_SPAN_MS;
  const since = query.since === undefined ? defaultSince : Date.parse(query.since);
  if (since >= until) {
    const iso = (time: number): string => new Date(time).toISOString();
    throw new InputError(`the start, ${iso(since)}, is not before the end, ${iso(until)}`);
  }

  let nodes = query.nodes === undefined ? undefined : new Set(namedNodes(query.nodes));
  if (query.group !== undefined) nodes = narrow(nodes, membersOf(query.group.trim(), sources.groups()));
  if (stays)
    nodes = narrow(
      nodes,
      stays.flatMap((stay) => stay.nodes),
    );
  return { nodes, since, until, stays };
}

function narrow(nodes: ReadonlySet<string> | undefined, to: Iterable<string>): Set<string> {
  return new Set(nodes ? [...to].filter((node) => nodes.has(node)) : to);
}

function membersOf(name: string, groups: readonly NodeGroup[]): Iterable<string> {
  const found =
    groups.find((group) => group.name === name) ??
    groups.find((group) => group.name.toLowerCase() === name.toLowerCase());
  if (found) return found.nodes();
  const names = [...new Set(groups.map((group) => group.name))];
  const hint = didYouMean(name, names) || (names.length > 0 ? `; there are ${oneLine(names.join(", "))}` : "");
  throw new NotFoundError(`there is no group, partition or sub-cluster called ${oneLine(name)}${hint}`);
}

async function staysOf(id: string, until: number | undefined, now: number, sources: SelectionSources): Promise<Stay[]> {
  const runs = await sources.findRuns({ id, limit: MAX_RUNS });
  // Ids are used again. The job that is meant is the latest to have begun by the end of the time asked for.
  const meant = runs.find(({ startedAt }) => until === undefined || Date.parse(startedAt) < until) ?? runs.at(-1);
  if (!meant) throw await noSuchJob(id, sources);
  return runs
    .filter(({ user, name }) => user === meant.user && name === meant.name)
    .map(({ idOnNodes, nodes, startedAt, endedAt }) => {
      const since = Date.parse(startedAt);
      const end = endedAt === null ? now : Date.parse(endedAt) + END_SLACK_MS;
      return { instance: idOnNodes, nodes, since, until: Math.max(end, since + 1) };
    });
}

async function noSuchJob(id: string, sources: SelectionSources): Promise<Error> {
  if (sources.queuedJobs().some((job) => job.id === id || job.id.split(/[_+[.]/)[0] === id)) {
    return new NotFoundError(`job ${oneLine(id)} has not started yet`);
  }
  const recent = (await sources.findRuns({})).map((run) => run.id);
  const hint = didYouMean(id, recent) || "; `drover history` lists them";
  return new NotFoundError(`there is no job ${oneLine(id)} in the history${hint}`);
}
