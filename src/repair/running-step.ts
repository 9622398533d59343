// A drained node's step that is under way: what its command, its boot and its check say about it.

import { backToDrained, SETTLE_MS } from "./claim.ts";
import { boots, type Climb, deadlineOf, type Rung, runningRung, watchStep } from "./ladder.ts";
import { event, type Outcome } from "./outcome.ts";
import type { Claim, ClaimedPlan, Decision, Situation } from "./plan.ts";

type Running = NonNullable<Climb["running"]>;

interface Step {
  readonly climb: Climb;
  readonly rung: Rung;
  readonly running: Running;
}

export function observeStep(plan: ClaimedPlan, situation: Situation): Decision {
  const { climb } = plan;
  const rung = runningRung(climb);
  if (!rung || !climb?.running) return { plan: backToDrained(plan) };
  const step = { climb, rung, running: climb.running };
  if (boots(rung.step) && !climb.running.performed) return observeBoot(plan, step, situation);
  return progressOf(plan, step, situation.outcome, situation) ?? { plan };
}

export function hasBooted({ leaving }: Claim, { boot, life }: Situation): boolean {
  return life === "heard" && boot !== undefined && boot !== leaving?.boot;
}

/** A boot is done when the node is heard in a new one, whatever came of its command. */
function observeBoot(plan: ClaimedPlan, step: Step, situation: Situation): Decision {
  const { now, node, life, outcome } = situation;
  const { climb, rung, running } = step;
  if (hasBooted(plan, situation)) {
    const booted = { ...plan, leaving: undefined, rebootFor: undefined };
    return progressOf(booted, step, { ok: true, note: "the node is in a new boot" }, situation) ?? { plan };
  }
  if (outcome?.ok) {
    const doubt = outcome.note && `${rung.step.step}: ${outcome.note}; waiting for a new boot all the same`;
    return {
      plan: marked(plan, step, { accepted: true }),
      events: doubt ? event("failed", "warning", doubt, rung.check) : [],
    };
  }
  const untouched = life === "heard" && !node.rebooting;
  // A command that timed out may have taken effect all the same.
  const tookEffect = node.rebooting && rung.step.step === "reboot";
  if (outcome && !tookEffect) {
    return progressOf(untouched ? { ...plan, leaving: undefined } : plan, step, outcome, situation) ?? { plan };
  }
  if (untouched && !running.accepted && now - running.begunAt > SETTLE_MS) return neverSent(plan, climb, rung);
  if (isHeldUpByEndedJobs(climb, rung, situation)) {
    return {
      plan: marked(plan, step, { forced: true }),
      events: event("ending-jobs", "warning", "set down: jobs that have ended are holding its reboot up", rung.check),
      action: { kind: "set-down", reason: plan.reason },
    };
  }
  return progressOf(plan, step, undefined, situation) ?? { plan };
}

/** Undefined while nothing changes. */
function progressOf(
  claim: Claim,
  { climb, rung }: Step,
  outcome: Outcome | undefined,
  { now, checks, policy }: Situation,
): Decision | undefined {
  const state = checks?.find(({ id }) => id === rung.check);
  const cleared = checks !== undefined && state?.status !== "critical";
  const clearing = state?.latest === "ok";
  const progress = watchStep(climb, { now, patienceMs: policy.patienceMs, outcome, cleared, clearing });
  if (!progress) return undefined;
  const phase = progress.climb.running ? "repairing" : "drained";
  return { plan: { ...backToDrained(claim), phase, climb: progress.climb }, events: progress.events };
}

function marked(plan: ClaimedPlan, { climb, running }: Step, marks: Pick<Running, "accepted" | "forced">): ClaimedPlan {
  return { ...plan, climb: { ...climb, running: { ...running, ...marks } } };
}

/** An epilog is given time. A job that cannot be killed is often what the reboot is for. */
function isHeldUpByEndedJobs({ running }: Climb, { step }: Rung, { node, now, paused, suspended }: Situation): boolean {
  if (!running || running.forced || (paused ?? suspended) !== undefined) return false;
  return node.rebooting && node.onlyCompleting === true && now - running.begunAt >= deadlineOf(step) / 3;
}

/** The head was killed between storing the step and sending it. Whether to reboot is a new question. */
function neverSent(plan: ClaimedPlan, { attempts }: Climb, { step, check }: Rung): Decision {
  return {
    plan: { ...backToDrained(plan), climb: { attempts: attempts.slice(0, -1) }, leaving: undefined },
    events: event("step-failed", "info", `${step.step} never took effect`, check),
  };
}
