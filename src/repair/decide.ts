// The repair state machine: a pure function from a node's plan and its present situation to the next plan.

import { BATCH_DEADLINE_MS } from "../batch/batch-system.ts";
import type { NewEvent } from "../contracts/events.ts";
import { adopt, mayReleaseAdopted, PROBATION_MS } from "./adoption.ts";
import { looksMended, presentFaults } from "./faults.ts";
import {
  drainingCheck,
  drainReason,
  HEAD_PREFIX,
  isDrainedByCheck,
  isDrainedFor,
  isDrainedUnder,
  isOut,
  whyNotDrain,
  whyNotResume,
} from "./ownership.ts";
import {
  type Claim,
  type ClaimedPlan,
  type Decision,
  event,
  NO_PLAN,
  type Obstacle,
  type Plan,
  type Situation,
} from "./plan.ts";

/** By then a command whose outcome is unknown has either taken effect or never will. */
export const SETTLE_MS = BATCH_DEADLINE_MS + 5000;
const FIRST_VERIFY_RETRY_MS = 5000;
const LONGEST_RETRY_MS = 600_000;

export function decide(plan: Plan, situation: Situation): Decision {
  switch (plan.phase) {
    case "none":
    case "waiting":
      return adopt(situation) ?? considerDrain(plan, situation);
    case "probation":
      return watchProbation(plan, situation);
    case "draining":
      return observeDrain(plan, situation);
    case "drained":
      return noticePerson(plan, situation) ?? considerRelease(plan, situation);
    case "verifying":
      return noticePerson(plan, situation) ?? concludeVerification(plan, situation);
    case "resuming":
      return observeResume(plan, situation);
    case "overridden":
      return considerDrain(plan, situation);
    case "taken-over":
      return watchTakenOver(plan, situation);
  }
}

function retryTime(now: number, firstDelayMs: number, failures: number): number {
  return now + Math.min(firstDelayMs * 2 ** failures, LONGEST_RETRY_MS);
}

function watchProbation(plan: Extract<Plan, { phase: "probation" }>, situation: Situation): Decision {
  const { node, adoptReasons, now } = situation;
  if (isDrainedUnder(node, adoptReasons)) {
    const message = `drained again soon after Drover resumed it, so it is left to a person: ${node.reason}`;
    return { plan: { phase: "taken-over" }, events: event("taken-over", "warning", message) };
  }
  const decision = considerDrain(NO_PLAN, situation);
  return decision.plan === NO_PLAN && now < plan.notBefore ? { plan } : decision;
}

function watchTakenOver(plan: Plan, situation: Situation): Decision {
  const waived = stillWaived(plan, situation);
  if (!isOut(situation.node)) return { plan: waived.length === 0 ? NO_PLAN : { phase: "overridden", checks: waived } };
  return { plan: waived.length === waivedBy(plan).length ? plan : { phase: "taken-over", waived } };
}

function considerDrain(plan: Plan, situation: Situation): Decision {
  const waived = stillWaived(plan, situation);
  const sameWaiver = waived.length === waivedBy(plan).length;
  const fault = presentFaults(situation.checks).find(({ id }) => !waived.includes(id));
  if (!fault && waived.length === 0) return stopWaiting(plan, situation);
  if (!fault)
    return { plan: plan.phase === "overridden" && sameWaiver ? plan : { phase: "overridden", checks: waived } };
  const reason = drainReason(HEAD_PREFIX, fault);
  const wait = (obstacle: Obstacle, note: string, events: NewEvent[]): Decision => {
    const same = plan.phase === "waiting" && plan.obstacle === obstacle && plan.note === note;
    if (same && sameWaiver) return { plan };
    return { plan: { phase: "waiting", obstacle, note, waived }, events: same ? [] : events };
  };

  const untouchable = whyNotDrain(situation.node);
  if (untouchable !== undefined) {
    return wait("left-alone", untouchable, event("left-alone", "info", `not drained: ${untouchable}`, fault.id));
  }
  // It keeps the share of the budget that it took for an earlier attempt, or in observe mode would have taken.
  const observed = situation.mode === "observe" && plan.phase === "waiting" && plan.obstacle === "observing";
  const hasShare = observed || plan.phase === "draining";
  const { overBudget } = situation;
  if (overBudget !== undefined && !hasShare) {
    return wait("budget", overBudget, event("over-budget", "critical", `not drained: ${overBudget}`, fault.id));
  }
  if (situation.mode === "observe") {
    return wait(
      "observing",
      "repair.mode is observe",
      event("would-drain", "warning", `would drain (observe mode): ${reason}`, fault.id),
    );
  }
  const failures = plan.phase === "draining" ? plan.failures + 1 : 0;
  const note = plan.phase === "draining" ? plan.note : undefined;
  const notBefore = retryTime(situation.now, SETTLE_MS, failures);
  const checks = presentFaults(situation.checks).map(({ id }) => id);
  return {
    plan: { phase: "draining", checks, reason, failures, notBefore, note, waived },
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

function observeDrain(plan: Extract<Plan, { phase: "draining" }>, situation: Situation): Decision {
  const { node, outcome, now } = situation;
  if (isDrainedFor(node, plan.reason)) {
    const words = plan.previousReason === undefined ? "drained" : "still drained, now for";
    const events = event("drained", "warning", `${words}: ${plan.reason}`, drainingCheck(node, HEAD_PREFIX));
    return { plan: backToDrained(plan), events };
  }
  const asBefore = plan.previousReason === undefined ? !isOut(node) : isDrainedFor(node, plan.previousReason);
  // It took effect and is gone already, or someone else got there first.
  if (outcome?.ok || !asBefore) return noticePerson(plan, situation) ?? { plan };
  if (outcome) return announce(plan, outcome.cause, event("failed", "critical", outcome.cause));
  // The back-off delays only another attempt, not the end of a plan whose fault has gone.
  const backOffMs = retryTime(0, SETTLE_MS, plan.failures) - SETTLE_MS;
  const faultGone = presentFaults(situation.checks).length === 0;
  if (now < plan.notBefore - (faultGone ? backOffMs : 0)) return { plan };
  // It never took effect. Whether to drain is a new question, answered from the present.
  if (plan.previousReason === undefined) return considerDrain(plan, situation);
  return {
    plan: { ...backToDrained(plan), reason: plan.previousReason, failures: plan.failures + 1, note: plan.note },
  };
}

function noticePerson(plan: ClaimedPlan, { node, checks }: Situation): Decision | undefined {
  if (isDrainedFor(node, plan.reason)) return undefined;
  if (isOut(node)) {
    const message = `now out for a reason that is not Drover's, so Drover lets go: ${node.reason ?? "none given"}`;
    const neverDrained = plan.phase === "draining" && plan.previousReason === undefined;
    const waived = neverDrained ? [] : plan.checks;
    return { plan: { phase: "taken-over", waived }, events: event("taken-over", "info", message) };
  }
  const failing = checks?.filter((check) => check.status === "critical").map(({ id }) => id) ?? plan.checks;
  return {
    plan: { phase: "overridden", checks: failing },
    events: event("cancelled", "info", "resumed by someone else; the repair is cancelled"),
  };
}

function considerRelease(plan: ClaimedPlan, situation: Situation): Decision {
  const { node, checks, now, mode } = situation;
  if (checks === undefined || now < plan.notBefore) return { plan };
  if (checks.some((check) => check.status === "critical")) return keepReasonTrue(plan, situation);
  if (!looksMended(plan.checks, checks) || (plan.adopted && !mayReleaseAdopted(node, checks))) return { plan };
  const obstacle = whyNotResume(node);
  if (obstacle !== undefined)
    return announce(plan, obstacle, event("left-alone", "info", `not resumed yet: ${obstacle}`));
  if (mode === "observe") {
    return announce(
      plan,
      "repair.mode is observe",
      event("would-resume", "info", "would verify and resume (observe mode)"),
    );
  }
  const events =
    plan.failures === 0 ? event("verifying", "info", "its checks have cleared; running them all afresh") : [];
  return { plan: { ...plan, phase: "verifying" }, events, action: { kind: "verify" } };
}

/** When the check that the reason names has cleared and another keeps the node out, the reason says so. */
function keepReasonTrue(plan: ClaimedPlan, situation: Situation): Decision {
  const faults = presentFaults(situation.checks);
  const checks = [...new Set([...plan.checks, ...faults.map(({ id }) => id)])];
  const stillTrue = situation.checks?.some(
    ({ id, status }) => status === "critical" && isDrainedByCheck(situation.node, HEAD_PREFIX, id),
  );
  const [fault] = faults;
  if (stillTrue || !fault || situation.mode === "observe" || whyNotResume(situation.node) !== undefined) {
    return { plan: checks.length === plan.checks.length ? plan : { ...plan, checks } };
  }
  const reason = drainReason(HEAD_PREFIX, fault);
  const notBefore = retryTime(situation.now, SETTLE_MS, plan.failures);
  return {
    plan: { ...plan, phase: "draining", checks, reason, previousReason: plan.reason, notBefore },
    action: { kind: "drain", reason },
  };
}

function concludeVerification(plan: ClaimedPlan, situation: Situation): Decision {
  const { outcome, checks, node, now, mode } = situation;
  if (!outcome) return { plan };
  if (!outcome.ok) {
    const notBefore = retryTime(now, FIRST_VERIFY_RETRY_MS, plan.failures);
    const events = plan.failures === 0 ? event("verify-failed", "warning", `stays drained: ${outcome.cause}`) : [];
    return { plan: { ...plan, phase: "drained", failures: plan.failures + 1, notBefore, note: outcome.cause }, events };
  }
  const stillFit = checks !== undefined && looksMended(plan.checks, checks) && whyNotResume(node) === undefined;
  if (!stillFit || mode === "observe") return { plan: backToDrained(plan) };
  return {
    plan: { ...plan, phase: "resuming", notBefore: retryTime(now, SETTLE_MS, 0) },
    events: plan.failures === 0 ? event("verified", "info", "verified: its checks pass") : [],
    action: { kind: "resume" },
  };
}

function observeResume(plan: ClaimedPlan, situation: Situation): Decision {
  const { node, outcome, now } = situation;
  if (!isOut(node)) {
    const next: Plan = plan.adopted ? { phase: "probation", notBefore: now + PROBATION_MS } : NO_PLAN;
    return { plan: next, events: event("resumed", "info", "resumed: it takes jobs again") };
  }
  const person = noticePerson(plan, situation);
  if (person) return person;
  if (outcome?.ok === false) return announce(plan, outcome.cause, event("failed", "critical", outcome.cause));
  if (now < plan.notBefore) return { plan };
  const notBefore = retryTime(now, FIRST_VERIFY_RETRY_MS, plan.failures);
  return { plan: { ...plan, phase: "drained", failures: plan.failures + 1, notBefore } };
}

/** The faults that a person resumed the node with are theirs until they clear. Any other drains it again. */
function stillWaived(plan: Plan, { checks }: Situation): readonly string[] {
  return waivedBy(plan).filter((id) => checks?.some((check) => check.id === id && check.status === "critical") ?? true);
}

function waivedBy(plan: Plan): readonly string[] {
  if (plan.phase === "overridden") return plan.checks;
  return ("waived" in plan && plan.waived) || [];
}

function backToDrained({ checks, reason, adopted }: Claim): ClaimedPlan {
  return { phase: "drained", checks, reason, adopted, failures: 0, notBefore: 0 };
}

/** Says what is in the way once, not every round. */
function announce(plan: ClaimedPlan, note: string, events: NewEvent[]): Decision {
  return plan.note === note ? { plan } : { plan: { ...plan, note }, events };
}
