// The states of a node's repair, what is known when one is decided, and what a decision can ask for.
//
//   none -> (waiting) -> draining -> drained -> verifying -> resuming -> none
//   A person's resume leads to `overridden`, and a person's own reason to `taken-over`.

import type { BatchNode } from "../contracts/batch.ts";
import type { NewEvent, Severity } from "../contracts/events.ts";
import type { CheckState } from "../contracts/health.ts";

/** What a plan carries while Drover holds, or is about to hold, the node. */
export interface Claim {
  /** Every check that has failed during it. */
  readonly checks: readonly string[];
  readonly reason: string;
  /** Another program drained it, for a cause that Drover does not know. */
  readonly adopted?: boolean;
  /** Attempts that have failed in a row. */
  readonly failures: number;
  /** On the monotonic clock: nothing more is sent before this. */
  readonly notBefore: number;
  /** What is in the way, as last announced. */
  readonly note?: string;
}

export type Obstacle = "observing" | "budget" | "left-alone";

/** Faults that a person has accepted by resuming the node or taking it over. They start no drain until they clear. */
interface Waiver {
  readonly waived?: readonly string[];
}

export type Plan =
  | { readonly phase: "none" }
  | ({ readonly phase: "waiting"; readonly obstacle: Obstacle; readonly note: string } & Waiver)
  /** `previousReason`: it is drained already, and only the reason is being replaced. */
  | ({ readonly phase: "draining"; readonly previousReason?: string } & Claim & Waiver)
  | ({ readonly phase: "drained" | "verifying" | "resuming" } & Claim)
  | { readonly phase: "overridden"; readonly checks: readonly string[] }
  | ({ readonly phase: "taken-over" } & Waiver)
  /** An adopted drain was resumed. One that comes back before `notBefore` is not adopted again. */
  | { readonly phase: "probation"; readonly notBefore: number };

export type ClaimedPlan = Extract<Plan, Claim>;

export const NO_PLAN: Plan = { phase: "none" };

export function isClaimed(plan: Plan): plan is ClaimedPlan {
  return "reason" in plan;
}

export type Outcome = { readonly ok: true } | { readonly ok: false; readonly cause: string };

export interface Situation {
  /** On the monotonic clock. */
  readonly now: number;
  readonly mode: "observe" | "act";
  readonly adoptReasons: readonly string[];
  /** As the batch system has it now. */
  readonly node: BatchNode;
  /** Undefined while its agent is silent. */
  readonly checks: readonly CheckState[] | undefined;
  /** Why the budget allows no further drain. */
  readonly overBudget: string | undefined;
  /** Of the plan's last action, given once, when it is known. */
  readonly outcome: Outcome | undefined;
}

export type Action = { readonly kind: "drain"; readonly reason: string } | { readonly kind: "verify" | "resume" };

export interface Decision {
  /** The same object if nothing changes. */
  readonly plan: Plan;
  readonly events?: readonly NewEvent[];
  readonly action?: Action;
}

export function event(type: string, severity: Severity, message: string, check?: string): NewEvent[] {
  return [{ type: `repair.${type}`, severity, message, check }];
}
