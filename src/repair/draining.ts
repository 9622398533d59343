// The way out of service: whether to drain a node, under which reason, and what a person's own acts excuse.

import type { NewEvent } from "../contracts/events.ts";
import { stepName } from "../contracts/steps.ts";
import { announce, backToDrained, noticePerson, retryTime, SETTLE_MS } from "./claim.ts";
import { type Fault, faultsOf } from "./faults.ts";
import { event } from "./outcome.ts";
import {
  drainingCheck,
  drainReason,
  HEAD_PREFIX,
  isDrainedByCheck,
  isDrainedFor,
  isDrainedUnder,
  isLost,
  isOut,
  whyNotDrain,
  whyUntouchable,
} from "./ownership.ts";
import {
  type Claim,
  type ClaimedPlan,
  type Decision,
  NO_PLAN,
  type Obstacle,
  type Plan,
  type Situation,
} from "./plan.ts";
import { HUNG } from "./settings.ts";

interface Hindrance {
  readonly obstacle: Obstacle;
  readonly note: string;
  readonly events: NewEvent[];
}

export function watchProbation(plan: Extract<Plan, { phase: "probation" }>, situation: Situation): Decision {
  const { node, policy, now } = situation;
  if (isDrainedUnder(node, policy.settings.adopt_reasons)) {
    const message = `drained again soon after Drover resumed it, so it is left to a person: ${node.reason}`;
    return { plan: { phase: "taken-over" }, events: event("taken-over", "warning", message) };
  }
  const decision = considerDrain(NO_PLAN, situation);
  return decision.plan === NO_PLAN && now < plan.notBefore ? { plan } : decision;
}

export function watchTakenOver(plan: Plan, situation: Situation): Decision {
  const waived = stillWaived(plan, situation);
  if (!isOut(situation.node) || isLost(situation.node)) {
    return { plan: waived.length === 0 ? NO_PLAN : { phase: "overridden", checks: waived } };
  }
  return { plan: waived.length === waivedBy(plan).length ? plan : { phase: "taken-over", waived } };
}

export function considerDrain(plan: Plan, situation: Situation): Decision {
  const { parking, node, paused } = situation;
  const waived = stillWaived(plan, situation);
  const mayPark = paused === undefined && (!isOut(node) || isLost(node)) && whyUntouchable(node) === undefined;
  if (parking && mayPark && (parking.insists || !waived.includes(parking.id))) {
    // Whatever is switched on has booted, even if its agent told of that before the node was parked.
    const trustedBoot = parking.switchedOn || node.down ? undefined : situation.boot;
    return beginDrain(plan, situation, parking, { checks: [], ordered: true, trustedBoot });
  }

  const sameWaiver = waived.length === waivedBy(plan).length;
  const faults = faultsOf(situation).filter(({ id }) => !waived.includes(id));
  const hindrances = faults.map((fault) => hindranceOf(fault, plan, situation));
  const fault = faults.find((_, index) => hindrances[index] === undefined);
  if (fault) {
    const checks = faultsOf(situation).map(({ id }) => id);
    return beginDrain(plan, situation, fault, { checks, trustedBoot: node.down ? undefined : situation.boot });
  }
  const hindrance = hindrances.find((candidate) => candidate?.obstacle === "budget") ?? hindrances[0];
  if (hindrance) {
    const { obstacle, note, events } = hindrance;
    const same = plan.phase === "waiting" && plan.obstacle === obstacle && plan.note === note;
    return same && sameWaiver
      ? { plan }
      : { plan: { phase: "waiting", obstacle, note, waived, check: events[0]?.check }, events: same ? [] : events };
  }
  if (waived.length === 0) return stopWaiting(plan, situation);
  return { plan: plan.phase === "overridden" && sameWaiver ? plan : { phase: "overridden", checks: waived } };
}

function hindranceOf(fault: Fault, plan: Plan, situation: Situation): Hindrance | undefined {
  const { node, policy, paused } = situation;
  const observing = policy.mode(node.partitions, fault.id) === "observe";
  const untouchable = whyNotDrain(node, fault.id === HUNG) ?? (observing ? undefined : paused);
  if (untouchable !== undefined) {
    const events = event("left-alone", "info", `not drained: ${untouchable}`, fault.id);
    return { obstacle: "left-alone", note: untouchable, events };
  }
  // It keeps the share of the budget that it took for an earlier attempt, or in observe mode would have taken.
  const observed = observing && plan.phase === "waiting" && plan.obstacle === "observing";
  const hasShare = observed || (plan.phase === "draining" && plan.checks.includes(fault.id));
  const overBudget = hasShare ? undefined : situation.whyOverLimit("max_drained", [fault.id]);
  if (overBudget !== undefined) {
    const events = event("over-budget", "critical", `not drained: ${overBudget}`, fault.id);
    return { obstacle: "budget", note: overBudget, events };
  }
  if (!observing) return undefined;
  const steps = policy.ladder(node.name, fault.id).map(stepName);
  const ladder = steps.length === 0 ? "" : `; then it would try ${steps.join(", ")}`;
  const message = `would drain (observe mode): ${drainReason(HEAD_PREFIX, fault)}${ladder}`;
  const events = event("would-drain", "warning", message, fault.id);
  return { obstacle: "observing", note: "repair.mode is observe", events };
}

export function beginDrain(
  plan: Plan,
  situation: Situation,
  cause: Fault,
  claim: Pick<Claim, "checks" | "ordered" | "rebootFor" | "trustedBoot">,
): Decision {
  const reason = drainReason(HEAD_PREFIX, cause);
  const failures = plan.phase === "draining" ? plan.failures + 1 : 0;
  const note = plan.phase === "draining" ? plan.note : undefined;
  const notBefore = retryTime(situation.now, SETTLE_MS, failures);
  return {
    plan: { phase: "draining", ...claim, reason, failures, notBefore, note, waived: stillWaived(plan, situation) },
    action: { kind: "drain", reason },
  };
}

function stopWaiting(plan: Plan, { checks }: Situation): Decision {
  const mended = checks !== undefined && !checks.some((check) => check.status === "critical");
  if (plan.phase === "none" || (plan.phase === "waiting" && !mended)) return { plan };
  const observed = plan.phase === "waiting" && plan.obstacle === "observing";
  return {
    plan: NO_PLAN,
    events: observed ? event("would-resume", "info", "would verify and resume (observe mode)") : [],
  };
}

export function observeDrain(plan: Extract<Plan, { phase: "draining" }>, situation: Situation): Decision {
  const { node, outcome, now } = situation;
  if (isDrainedFor(node, plan.reason)) {
    const message = `${plan.previousReason === undefined ? "drained" : "still drained, now for"}: ${plan.reason}`;
    const events = plan.ordered
      ? event("parked", "info", message)
      : event("drained", "warning", message, drainingCheck(node, HEAD_PREFIX));
    return { plan: backToDrained(plan), events };
  }
  const asBefore =
    plan.previousReason === undefined ? !isOut(node) || isLost(node) : isDrainedFor(node, plan.previousReason);
  // It took effect and is gone already, or someone else got there first.
  if (outcome?.ok || !asBefore) return noticePerson(plan, situation) ?? { plan };
  if (outcome) return announce(plan, outcome.cause, event("failed", "critical", outcome.cause));
  // The back-off delays only another attempt, not the end of a plan whose fault has gone.
  const backOffMs = retryTime(0, SETTLE_MS, plan.failures) - SETTLE_MS;
  const causeGone = faultsOf(situation).length === 0 && !situation.parking;
  if (now < plan.notBefore - (causeGone ? backOffMs : 0)) return { plan };
  // It never took effect. Whether to drain is a new question, answered from the present.
  if (plan.previousReason === undefined) return considerDrain(plan, situation);
  return {
    plan: { ...backToDrained(plan), reason: plan.previousReason, failures: plan.failures + 1, note: plan.note },
  };
}

/**
 * When what the reason names is over and something else keeps the node out, the reason says so.
 * Undefined if the plan is true as it is.
 */
export function keepReasonTrue(plan: ClaimedPlan, situation: Situation): Decision | undefined {
  const { node, parking, policy } = situation;
  const named = (id: string): boolean => isDrainedByCheck(node, HEAD_PREFIX, id);
  if (whyUntouchable(node) !== undefined || plan.rebootFor !== undefined || plan.leaving) return undefined;
  if (parking) return plan.ordered && !named(parking.id) ? reword(plan, situation, parking) : undefined;

  const faults = faultsOf(situation);
  const checks = [...new Set([...plan.checks, ...faults.map(({ id }) => id)])];
  const widened = checks.length === plan.checks.length ? undefined : { plan: { ...plan, checks } };
  const fault = faults.find(({ id }) => policy.mode(node.partitions, id) === "act");
  const stillTrue = situation.checks?.some(({ id, status }) => status === "critical" && named(id));
  if (!fault || (!plan.ordered && (stillTrue || named(fault.id)))) return widened;
  // It was out by order, and its fault needs a share of the budget like any other before it is repaired.
  const overBudget = plan.ordered ? situation.whyOverLimit("max_drained", [fault.id]) : undefined;
  if (overBudget === undefined) return reword({ ...plan, checks, ordered: false }, situation, fault);
  return (
    widened ?? announce(plan, overBudget, event("limit", "critical", `stays out, unrepaired: ${overBudget}`, fault.id))
  );
}

function reword(claim: Claim, { now }: Situation, cause: Fault): Decision {
  const reason = drainReason(HEAD_PREFIX, cause);
  const notBefore = retryTime(now, SETTLE_MS, claim.failures);
  return {
    plan: { ...claim, phase: "draining", reason, previousReason: claim.reason, notBefore },
    action: { kind: "drain", reason },
  };
}

/** The faults that a person resumed the node with are theirs until they clear. Any other drains it again. */
function stillWaived(plan: Plan, { checks, parking, life }: Situation): readonly string[] {
  return waivedBy(plan).filter((id) => {
    if (id === parking?.id) return true;
    if (id === HUNG) return life !== "heard";
    return checks?.some((check) => check.id === id && check.status === "critical") ?? true;
  });
}

function waivedBy(plan: Plan): readonly string[] {
  if (plan.phase === "overridden") return plan.checks;
  return ("waived" in plan && plan.waived) || [];
}
