// The order of a job's matches, and the choice of one.

import type { JobSpec } from "../../contracts/job-spec.ts";
import { type AdView, KEYS } from "./ad-view.ts";
import type { Candidate } from "./candidate.ts";
import type { JobMatch, Match } from "./job-match.ts";
import type { Placement } from "./placement.ts";

export interface Preferred extends Match {
  /** What counts before Rank. In these lists the lower goes first. */
  readonly standing: readonly number[];
  readonly tieBreak: readonly number[];
}

interface Context {
  readonly spec: JobSpec;
  readonly tried: readonly Placement[];
  readonly resumesAt?: string;
  readonly job: Pick<JobMatch, "view" | "doubtOf">;
}

/** Best first. */
export function byPreference(matches: readonly Match[], { spec, tried, resumesAt, job }: Context): Preferred[] {
  const preferred = matches.map((match) => {
    const ad = job.view(match.candidate);
    const lacksCheckpoint = Number(match.candidate.site !== resumesAt);
    const standing = [lacksCheckpoint, ...failuresAt(match.candidate, tried), Number(ad.value(KEYS.stale) === true)];
    standing.push(Number(job.doubtOf(match.candidate) !== undefined), Number(match.rank === null));
    return { ...match, standing, tieBreak: tieBreak(ad, spec, match) };
  });
  return preferred.sort(
    (a, b) => compare(a.standing, b.standing) || (b.rank ?? 0) - (a.rank ?? 0) || compare(a.tieBreak, b.tieBreak),
  );
}

/** Other sites first, then other queues of the same site, then the place where it failed longest ago. */
function failuresAt({ site, queue, subCluster }: Candidate, tried: readonly Placement[]): number[] {
  const here = tried.findLastIndex(
    (place) => place.site === site && place.queue === queue && place.subCluster === subCluster,
  );
  return [here, tried.findLastIndex((place) => place.site === site)];
}

function tieBreak(ad: AdView, { resources }: JobSpec, { prospect }: Match): number[] {
  const free = ad.figure(KEYS.freeCpus) ?? 0;
  const size = ad.limit(KEYS.usableCpus) ?? ad.limit(KEYS.cpus) ?? 1;
  return [
    Number(free < resources.cpus),
    Number(resources.gpus === 0 && (ad.figure(KEYS.gpus) ?? 0) > 0),
    prospect?.missingBytes ?? 0,
    Number(ad.value(KEYS.isDefault) === false),
    ((ad.figure(KEYS.waitingJobs) ?? 0) - free) / size,
    -free,
  ];
}

function compare(left: readonly number[], right: readonly number[]): number {
  for (const [index, value] of left.entries()) {
    if (value !== right[index]) return value - (right[index] ?? 0);
  }
  return 0;
}

/** gLite's FuzzyRank, among those that stand as well as the first. `chance` is from 0 up to 1. */
export function fuzzyChoice(preferred: readonly Preferred[], chance: number): Preferred | undefined {
  const peers = preferred.filter(({ standing }) => compare(standing, preferred[0]?.standing ?? []) === 0);
  const mean = peers.reduce((total, { rank }) => total + (rank ?? 0) / peers.length, 0);
  const weights = peers.map(({ rank }) => Math.atan((rank ?? 0) - mean) + Math.PI / 2);
  let left = chance * weights.reduce((total, weight) => total + weight, 0);
  for (const [index, weight] of weights.entries()) {
    left -= weight;
    if (left < 0) return peers[index];
  }
  return peers[0];
}
