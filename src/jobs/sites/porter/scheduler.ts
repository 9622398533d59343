// What the porter needs of whatever runs jobs at its site.

import type { AttemptOrder, AttemptReport } from "../../../contracts/attempt.ts";
import type { BatchState } from "../../../info/model/inputs.ts";
import type { AttemptRef } from "../job-site.ts";

export interface Launch {
  readonly order: AttemptOrder;
  readonly folder: string;
  /** A shell script that runs the runner. It holds nothing that the job's author wrote. */
  readonly script: string;
}

export interface BatchSighting {
  readonly batchId: string;
  readonly batch: Exclude<AttemptReport["batch"], "absent">;
  readonly detail: string;
}

/** Launches that the batch system takes together. */
export interface Lot {
  readonly launches: readonly Launch[];
  submit(isLate: () => boolean): Promise<Taken>;
}

export interface Taken {
  /** Of the first launches, as many as were taken. */
  readonly batchIds: readonly string[];
  /** What has kept the others out, unless time ran short. */
  readonly error?: unknown;
}

export function lotOfOne(scheduler: Scheduler, launch: Launch): Lot {
  return { launches: [launch], submit: async () => ({ batchIds: [await scheduler.submit(launch)] }) };
}

export interface Scheduler {
  state(): Promise<BatchState>;
  /** Gives the batch id. Throws SiteRefused or NoRoom only if it is certain that no job was made. */
  submit(launch: Launch): Promise<string>;
  /** Gives the batch id of a job that has its slots, or throws Busy. Undefined if only the queue can tell. */
  startNow?(launch: Launch): Promise<string | undefined>;
  /** Gives back what `startNow` has taken for these attempts, which are over, if that has not happened by itself. */
  release?(ids: readonly string[]): Promise<void>;
  /** Of several, in the groups that one command can take. Without it, each is submitted by itself. */
  group?(launches: readonly Launch[]): Promise<Lot[]>;
  /** By the attempt's id, for those that it knows. Jobs are found by their names, since ids get lost and reused. */
  look(attempts: readonly AttemptRef[]): Promise<Map<string, BatchSighting>>;
  cancel(attempts: readonly AttemptRef[]): Promise<void>;
}

export interface NamedJob extends BatchSighting {
  readonly name: string;
}

export function jobName(attemptId: string): string {
  return `drover-${attemptId}`;
}

export function isAlive({ batch }: BatchSighting): boolean {
  return batch === "pending" || batch === "running";
}

/** A crash during a submission can leave two jobs for one attempt. The attempt is over only when both are. */
export function sightingsOf(attempts: readonly AttemptRef[], jobs: readonly NamedJob[]): Map<string, BatchSighting> {
  const ids = new Map(attempts.map(({ id }) => [jobName(id), id]));
  const weight = ({ batch }: BatchSighting): number => ["pending", "running"].indexOf(batch);
  const sightings = new Map<string, BatchSighting>();
  for (const { name, ...job } of jobs) {
    const id = ids.get(name);
    if (id === undefined) continue;
    const other = sightings.get(id);
    if (other === undefined || weight(job) > weight(other)) sightings.set(id, job);
  }
  return sightings;
}

export function liveJobsOf(attempts: readonly AttemptRef[], jobs: readonly NamedJob[]): NamedJob[] {
  const names = new Set(attempts.map(({ id }) => jobName(id)));
  return jobs.filter((job) => names.has(job.name) && isAlive(job));
}
