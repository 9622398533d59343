// What every part of the state machine does with a node that Drover has out of service.

import { BATCH_DEADLINE_MS } from "../batch/batch-system.ts";
import type { NewEvent } from "../contracts/events.ts";
import { PROBATION_MS } from "./adoption.ts";
import { event } from "./outcome.ts";
import { hasLostDrain, isDrainedFor, isOut } from "./ownership.ts";
import { type Claim, type ClaimedPlan, type Decision, NO_PLAN, type Plan, type Situation } from "./plan.ts";

/** By then a command whose outcome is unknown has either taken effect or never will. */
export const SETTLE_MS = BATCH_DEADLINE_MS + 5000;
export const FIRST_RETRY_MS = 5000;
const LONGEST_RETRY_MS = 600_000;

export function retryTime(now: number, firstDelayMs: number, failures: number): number {
  return now + Math.min(firstDelayMs * 2 ** failures, LONGEST_RETRY_MS);
}

/** The claim alone, with nothing under way or in the way. */
export function backToDrained(claim: Claim): Claim & { readonly phase: "drained" } {
  const { checks, reason, adopted, ordered, rebootFor, shared, trustedBoot, leaving, climb, tested, testFailures } =
    claim;
  const lasting = {
    checks,
    reason,
    adopted,
    ordered,
    rebootFor,
    shared,
    trustedBoot,
    leaving,
    climb,
    tested,
    testFailures,
    testMisses: claim.testMisses,
  };
  return { phase: "drained", ...lasting, failures: 0, notBefore: 0 };
}

/** Says what is in the way once, not every round. */
export function announce(plan: ClaimedPlan, note: string, events: readonly NewEvent[]): Decision {
  return plan.note === note ? { plan } : { plan: { ...plan, note }, events };
}

export function hold(claim: Claim, why: string, check?: string): Decision {
  return {
    plan: { ...backToDrained(claim), phase: "held", note: why },
    events: event("held", "critical", `held for a person: ${why}`, check),
  };
}

/** Whether the claim may be brought to its end. A fault that is only observed has to pass too, but is no veto. */
export function isActing({ ordered, checks }: Claim, { policy, node }: Situation): boolean {
  const causes = checks.length === 0 ? [undefined] : checks;
  return ordered === true || causes.some((id) => policy.mode(node.partitions, id) === "act");
}

export function resumed(claim: Claim, now: number): Decision {
  const [check] = claim.checks;
  return {
    plan: claim.adopted ? { phase: "probation", notBefore: now + PROBATION_MS } : NO_PLAN,
    events: event("resumed", "info", "resumed: it takes jobs again"),
    deed: claim.ordered || claim.shared ? undefined : { kind: "return", check },
  };
}

/** Undefined while the node is still drained for the plan's reason. */
export function noticePerson(plan: ClaimedPlan, situation: Situation): Decision | undefined {
  const { node } = situation;
  if (isDrainedFor(node, plan.reason)) return undefined;
  if (hasLostDrain(node, plan.reason)) return drainAgain(plan, situation);
  if (!isOut(node)) return cancelled(plan, situation, "resumed by someone else");
  const message = `now out for a reason that is not Drover's, so Drover lets go: ${node.reason ?? "none given"}`;
  const neverDrained = plan.phase === "draining" && plan.previousReason === undefined;
  const waived = neverDrained ? [] : plan.checks;
  return {
    plan: { phase: "taken-over", waived },
    events: event("taken-over", "info", message),
    deed: { kind: "release" },
  };
}

/** With ReturnToService=2, a node that is merely down takes jobs as soon as it has booted. */
function drainAgain(plan: ClaimedPlan, { now, paused }: Situation): Decision {
  if (paused !== undefined || now < (plan.drainAgainAt ?? 0)) return { plan };
  return { plan: { ...plan, drainAgainAt: now + SETTLE_MS }, action: { kind: "drain-again", reason: plan.reason } };
}

/** A person has put the node into service, and so accepts what is wrong with it now. */
export function cancelled(claim: Claim, { checks, parking }: Situation, how: string): Decision {
  const failing = checks?.filter((check) => check.status === "critical").map(({ id }) => id) ?? claim.checks;
  const plan: Plan = { phase: "overridden", checks: parking ? [...failing, parking.id] : failing };
  return { plan, events: event("cancelled", "info", `${how}; the repair is cancelled`), deed: { kind: "release" } };
}
