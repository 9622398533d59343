// The repair state machine: a pure function from a node's plan and its present situation to the next plan.

import { BATCH_DEADLINE_MS } from "../batch/batch-system.ts";
import type { NewEvent, Severity } from "../contracts/events.ts";
import { looksMended, presentFaults } from "./faults.ts";
import {
  drainingCheck,
  drainReason,
  HEAD_PREFIX,
  isDrainedFor,
  isOut,
  whyNotDrain,
  whyNotResume,
} from "./ownership.ts";
import { type Decision, type HeldPlan, type Hold, NO_PLAN, type Obstacle, type Plan, type Situation } from "./plan.ts";

/** By then a command whose outcome is unknown has either taken effect or never will. */
export const SETTLE_MS = BATCH_DEADLINE_MS + 5000;
const FIRST_VERIFY_RETRY_MS = 5000;
const LONGEST_RETRY_MS = 600_000;

export function decide(plan: Plan, situation: Situation): Decision {
  switch (plan.phase) {
    case "none":
    case "waiting":
      return adopt(situation) ?? considerDrain(plan, situation);
    case "draining":
      return observeDrain(plan, situation);
    case "drained":
      return noticePerson(plan, situation) ?? considerRelease(plan, situation);
    case "verifying":
      return noticePerson(plan, situation) ?? concludeVerification(plan, situation);
    case "resuming":
      return observeResume(plan, situation);
    case "overridden":
      return respectOverride(plan, situation);
    case "taken-over":
      return { plan: isOut(situation.node) ? plan : NO_PLAN };
  }
}

function event(type: string, severity: Severity, message: string, check?: string): NewEvent[] {
  return [{ type: `repair.${type}`, severity, message, check }];
}

function retryTime(now: number, firstDelayMs: number, failures: number): number {
  return now + Math.min(firstDelayMs * 2 ** failures, LONGEST_RETRY_MS);
}

/** A drain in Drover's name for one of this node's checks, of which the store knows nothing: it was lost or restored. */
function adopt({ node, checks }: Situation): Decision | undefined {
  const id = drainingCheck(node, HEAD_PREFIX);
  if (id === undefined || node.reason === null || !checks?.some((check) => check.id === id)) return undefined;
  return {
    plan: { phase: "drained", checks: [id], reason: node.reason, failures: 0, notBefore: 0 },
    events: event("adopted", "info", `found drained in Drover's name: ${node.reason}`, id),
  };
}

function considerDrain(plan: Plan, situation: Situation, faults = presentFaults(situation.checks)): Decision {
  const [fault] = faults;
  if (!fault) return stopWaiting(plan, situation);
  const reason = drainReason(HEAD_PREFIX, fault);
  const wait = (obstacle: Obstacle, note: string, events: NewEvent[]): Decision => {
    const same = plan.phase === "waiting" && plan.obstacle === obstacle && plan.note === note;
    return same ? { plan } : { plan: { phase: "waiting", obstacle, note }, events };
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
  return { plan: { phase: "draining", checks, reason, failures, notBefore, note }, action: { kind: "drain", reason } };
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
  if (outcome) return announce(plan, outcome.cause, event("failed", "critical", `could not drain: ${outcome.cause}`));
  if (now < plan.notBefore) return { plan };
  // It never took effect. Whether to drain is a new question, answered from the present.
  if (plan.previousReason === undefined) return considerDrain(plan, situation);
  return {
    plan: { ...backToDrained(plan), reason: plan.previousReason, failures: plan.failures + 1, note: plan.note },
  };
}

function noticePerson(plan: HeldPlan, { node, checks }: Situation): Decision | undefined {
  if (isDrainedFor(node, plan.reason)) return undefined;
  if (isOut(node)) {
    const message = `now out for a reason that is not Drover's, so Drover lets go: ${node.reason ?? "none given"}`;
    return { plan: { phase: "taken-over" }, events: event("taken-over", "info", message) };
  }
  const failing = checks?.filter((check) => check.status === "critical").map(({ id }) => id) ?? plan.checks;
  return {
    plan: { phase: "overridden", checks: failing },
    events: event("cancelled", "info", "resumed by someone else; the repair is cancelled"),
  };
}

function considerRelease(plan: HeldPlan, situation: Situation): Decision {
  const { node, checks, now, mode } = situation;
  if (checks === undefined || now < plan.notBefore) return { plan };
  if (checks.some((check) => check.status === "critical")) return keepReasonTrue(plan, situation);
  if (!looksMended(plan.checks, checks)) return { plan };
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
function keepReasonTrue(plan: HeldPlan, situation: Situation): Decision {
  const faults = presentFaults(situation.checks);
  const checks = [...new Set([...plan.checks, ...faults.map(({ id }) => id)])];
  const named = drainingCheck(situation.node, HEAD_PREFIX);
  const stillTrue = situation.checks?.some(({ id, status }) => id === named && status === "critical");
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

function concludeVerification(plan: HeldPlan, situation: Situation): Decision {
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

function observeResume(plan: HeldPlan, situation: Situation): Decision {
  const { node, outcome, now } = situation;
  if (!isOut(node)) return { plan: NO_PLAN, events: event("resumed", "info", "resumed: it takes jobs again") };
  const person = noticePerson(plan, situation);
  if (person) return person;
  if (outcome?.ok === false)
    return announce(plan, outcome.cause, event("failed", "critical", `could not resume: ${outcome.cause}`));
  if (now < plan.notBefore) return { plan };
  const notBefore = retryTime(now, FIRST_VERIFY_RETRY_MS, plan.failures);
  return { plan: { ...plan, phase: "drained", failures: plan.failures + 1, notBefore } };
}

/** The faults that a person resumed the node with are theirs until they clear. Any other drains it again. */
function respectOverride(plan: Extract<Plan, { phase: "overridden" }>, situation: Situation): Decision {
  const { checks } = situation;
  if (checks === undefined) return { plan };
  const waived = plan.checks.filter((id) => checks.some((check) => check.id === id && check.status === "critical"));
  if (waived.length === 0) return { plan: NO_PLAN };
  const others = presentFaults(situation.checks).filter(({ id }) => !waived.includes(id));
  if (others.length > 0) return considerDrain(NO_PLAN, situation, others);
  return { plan: waived.length === plan.checks.length ? plan : { ...plan, checks: waived } };
}

function backToDrained({ checks, reason }: Hold): HeldPlan {
  return { phase: "drained", checks, reason, failures: 0, notBefore: 0 };
}

/** Says what is in the way once, not every round. */
function announce(plan: HeldPlan, note: string, events: NewEvent[]): Decision {
  return plan.note === note ? { plan } : { plan: { ...plan, note }, events };
}
