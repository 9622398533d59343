// What a job's lifecycle asks of matching.

import type { MatchAnswer, Owner } from "../../contracts/broker.ts";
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
}

export interface Wish {
  readonly spec: JobSpec;
  readonly owner: Owner;
  /** Sites that are out of the question now, each with the cause. */
  readonly barred: ReadonlyMap<string, string>;
  /** Where it has failed, oldest first. Those come last. */
  readonly tried: readonly Placement[];
  /** The time to move the large ones counts against a site that lacks them. */
  readonly inputs?: readonly SandboxFile[];
  /** The site that has its checkpoint, which comes first. */
  readonly resumesAt?: string;
  /** No other site will do. */
  readonly onlyAt?: string;
}

export interface Unmatched {
  readonly unmatched: string;
  /** Its own expressions are at fault, so waiting will not help. */
  readonly hopeless?: true;
}

export interface Placer {
  /** Counts the job against the queue until the site's own figures include it, so that a burst is spread. */
  place(wish: Wish): Promise<Placement | Unmatched>;
  /** Changes nothing. */
  explain(wish: Wish): Promise<MatchAnswer>;
}
