// The gate as the site-wide parts of repair see it: what they may ask, and how they bear on the plans of nodes.

import type { BatchNode } from "../contracts/batch.ts";
import type { Outcome } from "./outcome.ts";
import type { Life, Parking, Plan } from "./plan.ts";

export interface VerificationJobs {
  /** `after` says what has happened to the node since it was drained. */
  wanted(node: string, after: "boot" | "repair" | "drain"): boolean;
  /** Runs them all, inside the reservation if there is one. Never rejects, and ends soon after an abort. */
  run(node: string, reservation: string | undefined, signal: AbortSignal): Promise<Outcome>;
}

/** Faults that only a batch job can test. None runs on a drained node, so they could not clear by themselves. */
export interface Trials {
  /** The node's check that is due to be tried. Until it has been, the plan goes on as if the check had cleared. */
  due(node: string): string | undefined;
  /** The node is in service, inside its reservation. Never rejects, and ends soon after an abort. */
  run(node: string, signal: AbortSignal): Promise<Outcome>;
}

export interface Repairs {
  planOf(node: string): Plan;
  lifeOf(node: string): Life;
  /** Defined while the head cannot tell dead nodes from its own isolation. */
  whyCutOff(): string | undefined;
  /** Defined during `drover repair pause`, when nothing at all may be done unasked. */
  whyPaused(): string | undefined;
  /** A pause, or observe mode for this node and check. */
  whyNotAct(node: string, check?: string): string | undefined;
  /** An incident covers the node. */
  whySuspended(node: string): string | undefined;
  /** A new listing. Undefined while the batch system cannot be read. */
  readNodes(): Promise<ReadonlyMap<string, BatchNode> | undefined>;
  /** Runs `work` between passes, so that its commands and the engine's never cross. Keep it short. */
  exclusively<T>(work: () => Promise<T>): Promise<T>;
  /** Something that bears on plans has changed. */
  wake(): void;

  /** `review` runs before every look at the nodes, so that what it concludes is never older than a decision. */
  beforeDeciding(review: () => void): void;
  /** Where `why` gives a reason, no repair step begins and no silent node counts as hung. Drains and resumes go on. */
  suspendWhere(why: (node: string) => string | undefined): void;
  /** Where `why` gives a reason, the next step waits. Unlike a suspension, this leaves the fault the node's own. */
  delayWhere(why: (node: string) => string | undefined): void;
  /**
   * Where `why` gives one, the node is drained as `drover: ID: MESSAGE`, in either mode and outside the budget, and
   * its ladder rests. Once it gives none, the node is verified and resumed. Another's drain is left as it is.
   */
  parkWhere(why: (node: string) => Parking | undefined): void;
  verifyWith(jobs: VerificationJobs): void;
  tryWith(trials: Trials): void;
}
