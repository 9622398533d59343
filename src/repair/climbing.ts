// The ladder of a drained node: whether its next step may begin, and when it is left to a person.

import { plural } from "../base/text.ts";
import { formatDuration } from "../base/units.ts";
import type { RepairStep } from "../contracts/steps.ts";
import { announce, backToDrained, hold, retryTime } from "./claim.ts";
import { faultsOf } from "./faults.ts";
import {
  beginStep,
  boots,
  type Climb,
  describeAttempts,
  isLocal,
  NO_CLIMB,
  nextRung,
  type Rung,
  skipStep,
} from "./ladder.ts";
import { event } from "./outcome.ts";
import { whyUntouchable } from "./ownership.ts";
import type { Claim, ClaimedPlan, Decision, Situation } from "./plan.ts";
import type { Policy } from "./policy.ts";
import { hasBooted } from "./running-step.ts";
import { lookAgain } from "./second-look.ts";
import { HUNG } from "./settings.ts";

/** The id under which a reboot that a person asks for is made, as if it were a check's. */
export const ASKED = "operator";
const ASKED_LADDER: readonly RepairStep[] = [{ step: "reboot" }];

export function ladderOf(policy: Policy, node: string, check: string): readonly RepairStep[] {
  return check === ASKED ? ASKED_LADDER : policy.ladder(node, check);
}

/** Undefined if the node has nothing to be repaired for. */
export function considerStep(plan: ClaimedPlan, situation: Situation): Decision | undefined {
  const { policy, node } = situation;
  if (plan.leaving && hasBooted(plan, situation))
    return { plan: { ...plan, leaving: undefined, rebootFor: undefined } };
  const relapse = whyRepeatOffender(plan, situation);
  if (relapse !== undefined) return hold(plan, relapse, plan.checks[0]);

  const climb = plan.climb ?? NO_CLIMB;
  const wanted = causesOf(plan, situation).filter((id) => ladderOf(policy, node.name, id).length > 0);
  const causes = wanted.filter((id) => id === ASKED || policy.mode(node.partitions, id) === "act");
  const [first] = causes;
  if (first === undefined) {
    if (plan.leaving && wanted.length === 0)
      return hold(plan, "it has not come back from its reboot", plan.leaving.check);
    // A fault that comes back has to stand for a while again.
    return climb.due ? { plan: { ...plan, climb: { attempts: climb.attempts }, note: undefined } } : undefined;
  }
  if (situation.suspended !== undefined && first !== ASKED) {
    return wait(plan, situation.suspended, "suspended", first);
  }
  const rungs = causes.flatMap((id) => nextRung(id, ladderOf(policy, node.name, id), climb) ?? []);
  const [rung] = rungs.sort((a, b) => harshness(a.step) - harshness(b.step));
  if (rung?.step.step === "hold" && climb.attempts.length === 0 && rung.check !== HUNG) {
    // A person who has just mended and released the node is ahead of its check.
    if (climb.due?.check !== rung.check) return markDue(plan, climb, rung.check, situation.now);
    const looking = lookAgain(plan, situation);
    if (looking) return looking;
  }
  if (!rung || rung.step.step === "hold") {
    const check = rung?.check ?? first;
    const why = climb.attempts.length === 0 ? "its ladder says so" : describeAttempts(climb);
    return hold(
      plan,
      check === ASKED ? `the reboot failed: ${climb.attempts.at(-1)?.note}` : `${check}: ${why}`,
      check,
    );
  }
  return approach(plan, climb, rung, situation);
}

function causesOf({ rebootFor, leaving, ordered }: Claim, situation: Situation): string[] {
  if (rebootFor !== undefined) return [ASKED];
  const faults = ordered ? [] : faultsOf(situation).map(({ id }) => id);
  return [...new Set(leaving ? [leaving.check, ...faults] : faults)];
}

/** A `hold` that was asked for comes before all else; then the mildest step. */
function harshness({ step }: RepairStep): number {
  if (step === "hold") return 0;
  if (isLocal(step)) return 1;
  return step === "reboot" ? 2 : 3;
}

function whyRepeatOffender(plan: Claim, { policy, node, timesDone }: Situation): string | undefined {
  if (plan.ordered || plan.shared || plan.rebootFor !== undefined) return undefined;
  const { relapses, withinMs } = policy.holdAfter(node.partitions, plan.checks[0]);
  const returns = timesDone(["return"], withinMs);
  if (returns < relapses) return undefined;
  return `it has failed again after ${plural(returns, "return")} to service within ${formatDuration(withinMs)}`;
}

function markDue(plan: ClaimedPlan, climb: Climb, check: string, now: number): Decision {
  return { plan: { ...plan, climb: { ...climb, due: { check, since: now } } } };
}

function approach(plan: ClaimedPlan, climb: Climb, rung: Rung, situation: Situation): Decision {
  const { now, node, policy } = situation;
  const { check, step } = rung;
  const pointless = whyPointless(step, situation);
  if (pointless !== undefined) {
    const progress = skipStep(climb, rung, pointless);
    return { plan: { ...plan, climb: progress.climb }, events: progress.events };
  }
  if (climb.due?.check !== check) return markDue(plan, climb, check, now);
  const dueMs = now - climb.due.since;
  const isNewFault = check !== ASKED && check !== HUNG && !climb.attempts.some((attempt) => attempt.check === check);
  if (isNewFault && dueMs < policy.settleMs) return { plan };

  const early = whyNotYet(rung, situation) ?? (check === ASKED ? undefined : situation.delayed);
  if (early !== undefined) return wait(plan, early, "waiting", check);
  const limited = boots(step) && check !== ASKED ? checkBootLimits(plan, rung, situation) : undefined;
  if (limited) return limited;
  const runsJobs = node.busy && !node.onlyCompleting && step.step !== "power-cycle";
  // The batch system would not reboot a node beside its jobs.
  const mayDisturb = step.jobs === "ignore" && !boots(step);
  if (runsJobs && !mayDisturb) return clearTheWay(plan, rung, dueMs, situation);
  const restsOnCheck = step.step === "reboot" && check !== ASKED && !plan.leaving;
  return (restsOnCheck ? lookAgain(plan, situation) : undefined) ?? begin(plan, climb, rung, situation);
}

function whyPointless({ step }: RepairStep, { life, hasBmc }: Situation): string | undefined {
  if (step === "power-cycle") {
    if (!hasBmc) return "no BMC is configured for the node";
    if (life === "heard") return "its agent answers";
    return life === "agent-dead" ? "the batch system still hears the node" : undefined;
  }
  if (life === "dead") return "the node does not answer";
  return life === "agent-dead" && isLocal(step) ? "its agent is silent" : undefined;
}

function whyNotYet(
  { check, step: { step } }: Rung,
  { node, life, checks, reservation }: Situation,
): string | undefined {
  const untouchable = whyUntouchable(node);
  if (untouchable !== undefined) return untouchable;
  const inMaintenance = node.maintenance && reservation !== "present";
  if (inMaintenance && check !== ASKED) return "it is in a maintenance reservation";
  if (step === "power-cycle")
    return life === "dead" && !node.responding ? undefined : "it is not certain that it is dead";
  if (step === "reboot") return life === "unclear" ? "its agent is silent" : undefined;
  return checks === undefined ? "its agent is silent" : undefined;
}

function checkBootLimits(plan: ClaimedPlan, { check, step }: Rung, situation: Situation): Decision | undefined {
  const { reboots, withinMs } = situation.policy.holdAfter(situation.node.partitions, check);
  const made = situation.timesDone(["reboot", "power-cycle"], withinMs);
  if (made >= reboots) {
    return hold(
      plan,
      `${check}: it fails again after ${plural(made, "reboot")} within ${formatDuration(withinMs)}`,
      check,
    );
  }
  const reached = situation.whyOverLimit(step.step === "reboot" ? "max_reboots" : "max_power_cycles", [check]);
  if (reached === undefined) return undefined;
  return announce(plan, reached, event("limit", "critical", `${step.step} has to wait: ${reached}`, check));
}

function clearTheWay(plan: ClaimedPlan, { check, step }: Rung, dueMs: number, situation: Situation): Decision {
  const { jobs: how, grace = 0 } = step;
  if (how !== "requeue" && how !== "cancel") return wait(plan, "its running jobs finish first", "waiting", check);
  const verb = how === "requeue" ? "requeued" : "cancelled";
  if (dueMs < grace)
    return wait(plan, `its jobs have ${formatDuration(grace)}, and are then ${verb}`, "waiting", check);
  const note = `its jobs are being ${verb}`;
  const failures = plan.note === note ? plan.failures + 1 : 0;
  const notBefore = retryTime(situation.now, situation.policy.patienceMs / 4, failures);
  // Jobs that outlast the first attempt may run for days, and must not keep other nodes from their reboots.
  const hasTurn = step.step === "reboot" && failures === 0;
  const climb = plan.climb?.due && { ...plan.climb, due: { ...plan.climb.due, hasTurn } };
  return {
    plan: { ...plan, climb, note, failures, notBefore },
    events: failures === 0 ? event("ending-jobs", "warning", `${note}, to make way for ${step.step}`, check) : [],
    action: { kind: "end-jobs", how },
  };
}

function begin(plan: ClaimedPlan, climb: Climb, rung: Rung, { now, boot }: Situation): Decision {
  const { check, step } = rung;
  const progress = beginStep(climb, rung, now);
  const leaving = boots(step) ? { check, boot } : plan.leaving;
  const counted = check !== ASKED && (step.step === "reboot" || step.step === "power-cycle");
  return {
    plan: { ...backToDrained(plan), phase: "repairing", climb: progress.climb, leaving, tested: false },
    events: progress.events,
    action: { kind: "step", rung, reason: plan.reason },
    deed: counted ? { kind: step.step === "reboot" ? "reboot" : "power-cycle", check } : undefined,
  };
}

function wait(plan: ClaimedPlan, why: string, type: "waiting" | "suspended", check: string): Decision {
  return announce(plan, why, event(type, "info", `its next step waits: ${why}`, check));
}
