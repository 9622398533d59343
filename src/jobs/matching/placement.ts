// What a job's lifecycle asks of matching.

import type { MatchAnswer, Owner, WAYS_TO_START } from "../../contracts/broker.ts";
import type { JobSpec, SandboxFile } from "../../contracts/job-spec.ts";
import type { AwaitedAttempt } from "../../contracts/workflow-graph.ts";

export interface Placement {
  readonly site: string;
  readonly queue: string;
  readonly subCluster: string | null;
  /** The nodes that it matched, where they are not all of the queue's. */
  readonly hostlist: string | null;
  /** For a workflow's node: more inputs, from its parents that are done. */
  readonly received?: readonly SandboxFile[];
  /** And its other parents' attempts, which are at this site. */
  readonly after?: AwaitedAttempt[];
  /** It starts now or not at all. `again`: it begins a second look at all the ways. */
  readonly immediate?: { readonly way: (typeof WAYS_TO_START)[number]; readonly again?: true };
  /** The attempt whose second slot it has, or is to have if the queue is full. */
  readonly guestOf?: string;
  /** Why an interactive job is queued, as it has asked to be in that case. */
  readonly waitsBecause?: string;
  /** Its runner will offer a second slot. */
  readonly offersSlot?: true;
  /** For a job over several sites, the lead first. The rest of this placement is then the lead's. */
  readonly parts?: readonly PartPlacement[];
  /** Takes it out of the sites' figures again, where `place` has counted it. */
  readonly uncount?: () => void;
}

export interface PartPlacement extends Pick<Placement, "site" | "queue" | "subCluster" | "hostlist" | "immediate"> {
  readonly cpus: number;
}

export interface TriedSet {
  readonly parts: readonly {
    readonly site: string;
    readonly queue: string;
    readonly isAtFault: boolean;
    readonly refusedBy?: "site" | "queue";
  }[];
  readonly reason: string;
  /** Those at fault cannot work together. */
  readonly isUnfit: boolean;
  /** It did not come up. */
  readonly isLate: boolean;
}

export interface Wish {
  readonly spec: JobSpec;
  readonly owner: Owner;
  /** Sites that are out of the question now, each with the cause. */
  readonly barred: ReadonlyMap<string, string>;
  /** Those of `barred` that are only put aside. */
  readonly putAside?: ReadonlySet<string>;
  /** Where it has failed, oldest first. Those come last. */
  readonly tried: readonly Placement[];
  /** The time to move the large ones counts against a site that lacks them. */
  readonly inputs?: readonly SandboxFile[];
  /** The site that has its checkpoint, which comes first. */
  readonly resumesAt?: string;
  /** With this it asks for the best set of sites that have enough free CPUs, which may be a set of one. */
  readonly triedSets?: readonly TriedSet[];
  /** For a set: a site whose figures cannot be read at its batch system counts as idle. */
  readonly isHopeful?: boolean;
  /** No other site will do. */
  readonly onlyAt?: string;
}

export interface Unmatched {
  readonly unmatched: string;
  /** Its own expressions are at fault, so waiting will not help. */
  readonly hopeless?: true;
  /** No set of the sites will ever work. */
  readonly isUnfit?: true;
  /** A set would do if its sites were idle. */
  readonly lacksOnlyRoom?: boolean;
}

/** A queue that matches a job which is to start at once. */
export interface Opening {
  readonly placement: Placement;
  /** By the site's figures, which may be old. */
  readonly freeCpus: number;
  readonly overtakes: boolean;
  /** The job goes there: counts it, as `place` does. */
  count(): void;
}

export interface Survey {
  /** Best first. */
  readonly openings: readonly Opening[];
  /** Where there are none. */
  readonly whyNone: string;
  readonly hopeless?: true;
}

export interface Placer {
  /** For a job that is to start at once. No site is asked when it would start. */
  survey(wish: Wish): Promise<Survey>;
  /** Counts the job against the queue until the site's own figures include it, so that a burst is spread. */
  place(wish: Wish): Promise<Placement | Unmatched>;
  /** Changes nothing. */
  explain(wish: Wish): Promise<MatchAnswer>;
}
