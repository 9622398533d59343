// The states of a node's repair, what is known when one is decided, and what a decision can ask for.
//
//   none -> (waiting) -> draining -> drained -> verifying -> resuming, or testing -> none
//                                    drained <-> repairing, one step at a time; drained -> held
//   A person's resume leads to `overridden`, and a person's own reason to `taken-over`.

import type { BatchNode } from "../contracts/batch.ts";
import type { NewEvent } from "../contracts/events.ts";
import type { CheckState } from "../contracts/health.ts";
import type { LimitKey } from "./budget.ts";
import type { Climb, Rung } from "./ladder.ts";
import type { Deed, DeedKind } from "./ledger.ts";
import type { Outcome } from "./outcome.ts";
import type { Policy } from "./policy.ts";

/** What a plan carries while Drover has, or is about to have, the node out of service. */
export interface Claim {
  /** Every check that has failed during it. */
  readonly checks: readonly string[];
  readonly reason: string;
  /** Another program drained it, for a cause that Drover does not know. */
  readonly adopted?: boolean;
  /** It is out because it is parked or a person asked, which holds in either mode and takes nothing from the budget. */
  readonly ordered?: boolean;
  /** Who has asked for a reboot that has not happened yet. */
  readonly rebootFor?: string;
  /** An incident has covered it, so the fault does not count as the node's own. */
  readonly shared?: boolean;
  /** The id of the last boot that is known to have worked. Any other needs a verification job. */
  readonly trustedBoot?: string;
  /** A reboot has been sent for this check, so the node stays out for as long as it is in that boot. */
  readonly leaving?: { readonly check: string; readonly boot: string | undefined };
  readonly climb?: Climb;
  /** It has passed a verification job since its last step. */
  readonly tested?: boolean;
  readonly testFailures?: number;
  /** Verification jobs that gave no verdict. They delay the next, but never hold the node. */
  readonly testMisses?: number;
  /** Commands that have failed in a row. */
  readonly failures: number;
  /** On the monotonic clock: nothing more is sent before this. */
  readonly notBefore: number;
  readonly drainAgainAt?: number;
  /** What is in the way, as last announced. */
  readonly note?: string;
}

export type Obstacle = "observing" | "budget" | "left-alone";

/** The node is reserved, resumed and tested; then its reservation is released, or it is drained again. */
export type TestStage = "reserving" | "opening" | "running" | "releasing" | "closing";

/** Faults that a person has accepted by resuming the node or taking it over. They start no drain until they clear. */
interface Waiver {
  readonly waived?: readonly string[];
}

/** It is drained already, and only the reason is being replaced. */
interface Rewording {
  readonly previousReason?: string;
}

export type Plan =
  | { readonly phase: "none" }
  | ({
      readonly phase: "waiting";
      readonly obstacle: Obstacle;
      readonly note: string;
      readonly check?: string;
    } & Waiver)
  | ({ readonly phase: "draining" } & Claim & Rewording & Waiver)
  | ({ readonly phase: "drained" | "repairing" | "held" | "verifying" | "resuming" } & Claim)
  /** `inService`: Drover has resumed it inside a reservation. */
  | ({ readonly phase: "testing"; readonly stage: TestStage; readonly inService?: boolean } & Claim & Rewording)
  | { readonly phase: "overridden"; readonly checks: readonly string[] }
  | ({ readonly phase: "taken-over" } & Waiver)
  /** An adopted drain was resumed. One that comes back before `notBefore` is not adopted again. */
  | { readonly phase: "probation"; readonly notBefore: number };

export type ClaimedPlan = Extract<Plan, Claim>;
export type TestPlan = Extract<Plan, { phase: "testing" }>;

export const NO_PLAN: Plan = { phase: "none" };

export function isClaimed(plan: Plan): plan is ClaimedPlan {
  return "reason" in plan;
}

/**
 * `agent-dead`: the batch system still hears the node. `dead`: neither has, for `repair.hung.after`.
 * `unclear`: too early to say, it is meant to be off, or the head may be the one that is cut off.
 */
export type Life = "heard" | "agent-dead" | "dead" | "unclear";

/** Why a node is to be kept out although nothing is wrong with it. */
export interface Parking {
  readonly id: "maintenance" | "heat" | "power";
  readonly message: string;
  readonly switchedOn?: boolean;
  /** It is drained even if a person has resumed it. */
  readonly insists?: boolean;
  /** Jobs are still on it and it has not been told to stop, so nothing excuses its silence. */
  readonly atWork?: boolean;
}

export interface Situation {
  /** On the monotonic clock. */
  readonly now: number;
  readonly policy: Policy;
  /** As the batch system has it now. */
  readonly node: BatchNode;
  /** Undefined while its agent is silent. */
  readonly checks: readonly CheckState[] | undefined;
  /** A fault is left out of `checks`, because a trial is to tell whether it still holds. */
  readonly onTrial?: boolean;
  readonly life: Life;
  /** The id of the boot that its agent last reported. */
  readonly boot: string | undefined;
  readonly hasBmc: boolean;
  /** Why nothing may be done, and why no step may begin. */
  readonly paused: string | undefined;
  readonly suspended: string | undefined;
  /** Why a step has to wait a little. */
  readonly delayed?: string;
  readonly parking: Parking | undefined;
  /** Whether the node's verification reservation exists; `impossible` where the batch system has none. */
  readonly reservation: "present" | "absent" | "unknown" | "impossible";
  /** Of the plan's last action, given once, when it is known. */
  readonly outcome: Outcome | undefined;
  wantsJob(after: "boot" | "repair" | "drain"): boolean;
  /** Why that limit allows no more for these checks. */
  whyOverLimit(key: LimitKey, checks: readonly string[]): string | undefined;
  /** How often these have been done to the node in this time, since a person last released it. */
  timesDone(kinds: readonly DeedKind[], withinMs: number): number;
}

export type Action =
  | { readonly kind: "drain" | "drain-again" | "set-down"; readonly reason: string }
  | { readonly kind: "step"; readonly rung: Rung; readonly reason: string }
  | { readonly kind: "end-jobs"; readonly how: "requeue" | "cancel" }
  | { readonly kind: "verify"; readonly mustAnswer: readonly string[] | "all" }
  | { readonly kind: "look-again"; readonly check: string }
  /** `trial`: one comes before the verification jobs, or is all that the node needs. */
  | { readonly kind: "test"; readonly reserved: boolean; readonly trial?: "first" | "only" }
  | { readonly kind: "resume" | "reserve" | "unreserve" };

export interface Decision {
  /** The same object if nothing changes. */
  readonly plan: Plan;
  readonly events?: readonly NewEvent[];
  readonly action?: Action;
  /** For the ledger. */
  readonly deed?: Deed;
}
