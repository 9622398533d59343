// The verification job. Slurm runs none on a drained node, so the node is reserved, resumed and tested, and then either
// its reservation is released or it is drained again. At every instant the drain or the reservation keeps users off it.

import { VERIFICATION } from "./adoption.ts";
import {
  announce,
  backToDrained,
  cancelled,
  FIRST_RETRY_MS,
  hold,
  noticePerson,
  resumed,
  retryTime,
  SETTLE_MS,
} from "./claim.ts";
import { looksMended } from "./faults.ts";
import { event } from "./outcome.ts";
import { drainReason, HEAD_PREFIX, isDrainedFor, isLost, isOut } from "./ownership.ts";
import type { Action, Claim, Decision, Situation, TestPlan } from "./plan.ts";

const MOST_FAILURES = 3;

export function needsVerification({ trustedBoot, climb, tested }: Claim, { boot, wantsJob }: Situation): boolean {
  if (boot !== trustedBoot && wantsJob("boot")) return true;
  return !tested && wantsJob(climb?.attempts.length ? "repair" : "drain");
}

export function beginTest(claim: Claim, situation: Situation): Decision {
  const { reservation, now, onTrial } = situation;
  const news = onTrial ? "a job is to tell whether its fault holds" : "its checks pass; a verification job follows";
  const events = event("testing", "info", news);
  const plan = { ...claim, phase: "testing", notBefore: now + SETTLE_MS } as const;
  if (reservation === "impossible") {
    return { plan: { ...plan, stage: "running" }, events, action: testAction(claim, situation, false) };
  }
  // That of the last attempt is being removed.
  if (reservation === "present") return tryAgainLater(claim, now);
  return {
    plan: { ...plan, stage: "reserving" },
    events: claim.failures === 0 ? events : [],
    action: { kind: "reserve" },
  };
}

function testAction(claim: Claim, situation: Situation, reserved: boolean): Action {
  if (!situation.onTrial) return { kind: "test", reserved };
  return { kind: "test", reserved, trial: needsVerification(claim, situation) ? "first" : "only" };
}

/** A head that has lost its store finds a node in service inside a verification reservation. */
export function adoptReservation(situation: Situation): Decision | undefined {
  if (situation.reservation !== "present" || isOut(situation.node)) return undefined;
  const reason = drainReason(HEAD_PREFIX, { id: VERIFICATION, message: "it was cut short" });
  const claim = { checks: [], reason, ordered: true, failures: 0, notBefore: 0 };
  return {
    plan: { ...claim, phase: "testing", stage: "closing", inService: true },
    events: event("adopted", "info", "found in a verification reservation; it is drained and verified anew"),
  };
}

export function observeTest(plan: TestPlan, situation: Situation): Decision {
  switch (plan.stage) {
    case "reserving":
      return observeReserving(plan, situation);
    case "opening":
      return observeOpening(plan, situation);
    case "running":
      return observeJob(plan, situation);
    case "releasing":
      return observeRelease(plan, situation);
    case "closing":
      return observeClosing(plan, situation);
  }
}

function observeReserving(plan: TestPlan, situation: Situation): Decision {
  const { reservation, outcome, now, node, paused } = situation;
  const person = noticePerson(plan, situation);
  if (reservation === "present") {
    // Left to itself, the reservation would look like one of a head that has lost its store.
    if (person) return isOut(node) ? person : release({ ...plan, inService: false }, situation);
    if (!isFit(plan, situation) || paused !== undefined) return { plan: backToDrained(plan) };
    return { plan: { ...plan, stage: "opening", notBefore: now + SETTLE_MS }, action: { kind: "resume" } };
  }
  if (outcome?.ok === false) return announce(plan, outcome.cause, event("failed", "critical", outcome.cause));
  if (now < plan.notBefore || reservation === "unknown") return { plan };
  return person ?? tryAgainLater(plan, now);
}

function observeOpening(plan: TestPlan, situation: Situation): Decision {
  const { node, outcome, now, paused } = situation;
  if (!isOut(node)) {
    const open = { ...plan, inService: true };
    if (situation.reservation !== "present" || !isFit(plan, situation)) return close(open, situation);
    if (paused !== undefined) return { plan };
    return { plan: { ...open, stage: "running" }, action: testAction(plan, situation, true) };
  }
  const person = noticePerson(plan, situation);
  if (person) return person;
  if (outcome?.ok === false) return announce(plan, outcome.cause, event("failed", "critical", outcome.cause));
  return now < plan.notBefore ? { plan } : tryAgainLater(plan, now);
}

function observeJob(plan: TestPlan, situation: Situation): Decision {
  const { node, outcome, reservation, boot, parking } = situation;
  if (isLost(node)) return fail(plan, situation, "the node stopped responding during its verification job");
  const person = !plan.inService || isOut(node) ? noticePerson(plan, situation) : undefined;
  if (person) return person;
  if (plan.inService && reservation === "absent") return cancelled(plan, situation, "someone deleted its reservation");
  if (parking) return close(plan, situation);
  if (!outcome) return { plan };
  if (!outcome.ok && outcome.stillFails) {
    return { ...close(plan, situation), events: event("verify-failed", "info", `stays drained: ${outcome.cause}`) };
  }
  if (!outcome.ok) return fail(plan, situation, outcome.cause, outcome.noVerdict);

  const passed = { ...plan, tested: true, trustedBoot: boot, testFailures: 0, testMisses: 0 };
  const events = event("verified", "info", `verified: ${outcome.note ?? "its checks and its verification job pass"}`);
  if (!plan.inService) return { plan: backToDrained(passed), events };
  return isFit(plan, situation)
    ? { ...release({ ...passed, failures: 0 }, situation), events }
    : close(passed, situation);
}

function fail(plan: TestPlan, situation: Situation, cause: string, noVerdict = false): Decision {
  const { testFailures = 0, testMisses = 0 } = plan;
  const reason = drainReason(HEAD_PREFIX, { id: VERIFICATION, message: cause });
  const failed = {
    ...plan,
    reason,
    previousReason: plan.reason,
    trustedBoot: undefined,
    ...(noVerdict ? { testMisses: testMisses + 1 } : { testFailures: testFailures + 1 }),
  };
  return {
    ...close(failed, situation),
    events: event(
      "verify-failed",
      "warning",
      `${noVerdict ? "it is not verified yet" : "its verification job failed"}: ${cause}`,
    ),
  };
}

/** Nothing is sent yet: the next look does that, unless repairs are paused. */
function close(plan: TestPlan, { now }: Situation): Decision {
  return { plan: { ...plan, stage: "closing", failures: 0, notBefore: now, note: undefined } };
}

function observeClosing(plan: TestPlan, situation: Situation): Decision {
  const { node, outcome, now, paused } = situation;
  if (isDrainedFor(node, plan.reason)) {
    const { testFailures = 0, testMisses = 0 } = plan;
    if (testFailures >= MOST_FAILURES) return hold(plan, `it has failed its verification job ${testFailures} times`);
    return { plan: { ...backToDrained(plan), notBefore: retryTime(now, FIRST_RETRY_MS, testFailures + testMisses) } };
  }
  const asBefore = isOut(node) ? isLost(node) || isDrainedFor(node, plan.previousReason) : plan.inService;
  if (!asBefore) return noticePerson(plan, situation) ?? { plan };
  if (outcome?.ok === false) return announce(plan, outcome.cause, event("failed", "critical", outcome.cause));
  if (now < plan.notBefore || paused !== undefined) return { plan };
  return {
    plan: { ...plan, failures: plan.failures + 1, notBefore: retryTime(now, SETTLE_MS, plan.failures) },
    action: { kind: "drain", reason: plan.reason },
  };
}

function release(plan: TestPlan, { now, paused }: Situation): Decision {
  if (paused !== undefined) return { plan: { ...plan, stage: "releasing", notBefore: now } };
  const notBefore = retryTime(now, SETTLE_MS, plan.failures);
  return {
    plan: { ...plan, stage: "releasing", failures: plan.failures + 1, notBefore },
    action: { kind: "unreserve" },
  };
}

function observeRelease(plan: TestPlan, situation: Situation): Decision {
  const { reservation, node, outcome, now, paused } = situation;
  if (isOut(node) && !isLost(node)) return noticePerson(plan, situation) ?? { plan: backToDrained(plan) };
  if (reservation === "absent") {
    return plan.inService ? resumed(plan, now) : cancelled(plan, situation, "resumed by someone else");
  }
  if (outcome?.ok === false) return announce(plan, outcome.cause, event("failed", "critical", outcome.cause));
  if (now < plan.notBefore || paused !== undefined) return { plan };
  const stale = plan.inService && (!isFit(plan, situation) || situation.boot !== plan.trustedBoot);
  return stale ? close(plan, situation) : release(plan, situation);
}

function isFit(claim: Claim, { checks, parking }: Situation): boolean {
  return checks !== undefined && looksMended(claim.checks, checks) && !parking;
}

function tryAgainLater(plan: Claim, now: number): Decision {
  const notBefore = retryTime(now, FIRST_RETRY_MS, plan.failures);
  return { plan: { ...backToDrained(plan), failures: plan.failures + 1, notBefore, note: plan.note } };
}
