// A job over several sites has an attempt at each, a part. The parts of one set have consecutive numbers, and the lead
// comes last. It ends only once all are over, with the verdict of the whole, so elsewhere it can stand for the set.

import type { Attempt, Job, Part } from "../lifecycle/job.ts";

export type PartAttempt = Attempt & { readonly part: Part };

export function isPart(attempt: Attempt | undefined): attempt is PartAttempt {
  return attempt?.part !== undefined;
}

/** The set of that attempt, by index, so the lead first. None for an attempt that stands alone. */
export function partsWith(job: Pick<Job, "attempts">, attempt: Attempt | undefined): PartAttempt[] {
  if (!isPart(attempt)) return [];
  const { lead, count } = attempt.part;
  return job.attempts
    .slice(lead - count, lead)
    .filter(isPart)
    .reverse();
}

/** Nothing more is to be heard of it. */
export function isPartOver({ phase }: Attempt): boolean {
  return phase !== "sending" && phase !== "following" && phase !== "revoking" && phase !== "collecting";
}

/** The attempt itself if it stands alone, else the parts of its set that are not over. */
export function underWayWith(job: Job, attempt: Attempt): Attempt[] {
  return attempt.part ? partsWith(job, attempt).filter((part) => !isPartOver(part)) : [attempt];
}

/** Such as `alpha+beta`; of an attempt that stands alone, its site. */
export function sitesOf(job: Job, attempt: Attempt): string {
  return attempt.part ? nameOfSet(partsWith(job, attempt)) : attempt.site;
}

export function nameOfSet(parts: readonly { readonly site: string }[]): string {
  return parts.map(({ site }) => site).join("+");
}

/** A hostlist, once those of all parts are known. */
export function hostsOfSet(parts: readonly Attempt[]): string | null {
  return parts.every(({ hosts }) => hosts !== null) ? parts.map(({ hosts }) => hosts).join(",") : null;
}
