// Asks sites when they would start a job. Like jobs share an answer for a while, and a site gets only so many questions.

import { type Clock, withDeadline } from "../../base/clock.ts";
import type { AttemptOrder } from "../../contracts/attempt.ts";
import { MAX_ESTIMATES, type StartEstimate } from "../../contracts/site-data.ts";
import { askData } from "../data/ask-data.ts";
import { keyOf } from "../data/holdings.ts";
import type { JobSites } from "../sites/job-site.ts";
import type { Placement, Wish } from "./placement.ts";

export interface Estimated {
  /** Null also while the answer is awaited. */
  answer: StartEstimate;
  /** On the monotonic clock. */
  readonly askedAt: number;
  /** The wait that the queue published then, in seconds. */
  readonly published: number;
  asking: Promise<void> | undefined;
}

export interface Place extends Placement {
  readonly published: number;
}

const KEPT_MS = 60_000;
const GIVEN_UP_MS = 15_000;
/** For one owner at one site, within KEPT_MS. */
const MAX_CALLS = 6;
const HORIZON_SECONDS = 180 * 86_400;

export class StartEstimates {
  private readonly known = new Map<string, Estimated>();
  private readonly calls = new Map<string, number[]>();

  constructor(
    private readonly sites: Pick<JobSites, "open">,
    private readonly clock: Clock,
  ) {}

  of(wish: Wish, place: Placement): Estimated | undefined {
    const known = this.known.get(likenessOf(wish, place));
    return known && this.clock.monotonic() - known.askedAt < KEPT_MS ? known : undefined;
  }

  /** One call for those of a site's places that have no answer yet, the best first. */
  ask(wish: Wish, site: string, places: readonly Place[]): void {
    const unknown = places.slice(0, MAX_ESTIMATES).filter((place) => this.of(wish, place) === undefined);
    if (unknown.length === 0 || !this.mayCall(keyOf(site, wish.owner))) return;
    const askedAt = this.clock.monotonic();
    for (const [key, old] of this.known) if (askedAt - old.askedAt >= KEPT_MS) this.known.delete(key);
    const orders = unknown.map((place) => trialOrder(wish, place));
    const call = async () => await askData(this.sites.open(site, wish.owner), { ask: "estimate", orders });
    // A site that does not say is ranked by what it publishes.
    const answers = withDeadline(this.clock, GIVEN_UP_MS, call()).catch((): StartEstimate[] => []);
    for (const [index, place] of unknown.entries()) {
      const entry: Estimated = { answer: null, askedAt, published: place.published, asking: undefined };
      entry.asking = answers.then((all) => {
        entry.answer = credible(all[index] ?? null);
        entry.asking = undefined;
      });
      this.known.set(likenessOf(wish, place), entry);
    }
  }

  private mayCall(key: string): boolean {
    const now = this.clock.monotonic();
    const recent = (this.calls.get(key) ?? []).filter((time) => now - time < KEPT_MS);
    if (recent.length >= MAX_CALLS) return false;
    this.calls.set(key, [...recent, now]);
    return true;
  }
}

/** Slurm reckons a job without a time limit at a year if it runs, and at 2^32 minutes if it waits. */
function credible(answer: StartEstimate): StartEstimate {
  return answer !== null && "seconds" in answer && answer.seconds > HORIZON_SECONDS ? null : answer;
}

function likenessOf({ owner, spec }: Wish, { site, queue, subCluster }: Placement): string {
  return JSON.stringify([owner.key, site, queue, subCluster, spec.resources]);
}

/** The batch system is told only the resources, so nothing else of the job goes to a site that may never run it. */
function trialOrder({ spec: { vo, resources } }: Wish, { queue, subCluster, hostlist }: Placement): AttemptOrder {
  const streams = { stdin: null, stdout: null, stderr: null };
  const program = { executable: "true", arguments: [], prologue: null, epilogue: null };
  return {
    ...{ id: "estimate-0", jobId: "estimate", name: "estimate", queue, subCluster, hostlist, vo, resources },
    payload: { ...program, ...streams, launch: "once", environment: [], outputs: [] },
    inputs: [],
  };
}
