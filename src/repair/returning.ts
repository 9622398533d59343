// The way back into service: every check afresh, a verification job where one is wanted, and the resume.

import { mayReleaseAdopted } from "./adoption.ts";
import {
  announce,
  backToDrained,
  FIRST_RETRY_MS,
  isActing,
  noticePerson,
  resumed,
  retryTime,
  SETTLE_MS,
} from "./claim.ts";
import { looksMended } from "./faults.ts";
import { event } from "./outcome.ts";
import { isOut, whyNotResume } from "./ownership.ts";
import type { Claim, ClaimedPlan, Decision, Situation } from "./plan.ts";
import { beginTest, needsVerification } from "./testing.ts";
import { ANSWER_OVERDUE_MS } from "./verify.ts";

export function considerRelease(plan: ClaimedPlan, situation: Situation): Decision {
  const { node, checks } = situation;
  if (checks === undefined || plan.leaving || !looksMended(plan.checks, checks)) return { plan };
  if (plan.adopted && !mayReleaseAdopted(node, checks)) return { plan };
  const obstacle = whyNotResume(node) ?? (needsJob(plan, situation) ? whyNotTest(situation) : undefined);
  if (obstacle !== undefined)
    return announce(plan, obstacle, event("left-alone", "info", `not resumed yet: ${obstacle}`));
  if (!isActing(plan, situation)) {
    return announce(
      plan,
      "repair.mode is observe",
      event("would-resume", "info", "would verify and resume (observe mode)"),
    );
  }
  const news =
    plan.checks.length === 0 || situation.onTrial
      ? "running all its checks afresh"
      : "its checks have cleared; running them all afresh";
  return {
    plan: { ...plan, phase: "verifying", notBefore: situation.now + ANSWER_OVERDUE_MS },
    events: plan.failures === 0 && !plan.tested ? event("verifying", "info", news) : [],
    action: { kind: "verify", mustAnswer: plan.adopted ? "all" : plan.checks },
  };
}

function needsJob(claim: Claim, situation: Situation): boolean {
  return situation.onTrial || needsVerification(claim, situation);
}

function whyNotTest({ node, reservation }: Situation): string | undefined {
  if (node.busy) return "the verification job needs the whole node, and jobs are still on it";
  return reservation === "unknown" ? "the reservations cannot be read" : undefined;
}

export function concludeVerification(plan: ClaimedPlan, situation: Situation): Decision {
  const { outcome, checks, node, now, parking, paused } = situation;
  if (!outcome) return { plan: now < plan.notBefore ? plan : backToDrained(plan) };
  if (!outcome.ok) {
    const notBefore = retryTime(now, FIRST_RETRY_MS, plan.failures);
    const events = plan.failures === 0 ? event("verify-failed", "warning", `stays drained: ${outcome.cause}`) : [];
    return { plan: { ...plan, phase: "drained", failures: plan.failures + 1, notBefore, note: outcome.cause }, events };
  }
  const stillFit = checks !== undefined && looksMended(plan.checks, checks) && whyNotResume(node) === undefined;
  const stillWanted = isActing(plan, situation) && !parking && paused === undefined;
  if (!stillFit || !stillWanted) return { plan: backToDrained(plan) };
  if (needsJob(plan, situation)) {
    return whyNotTest(situation) === undefined ? beginTest(plan, situation) : { plan: backToDrained(plan) };
  }
  return {
    plan: { ...plan, phase: "resuming", notBefore: retryTime(now, SETTLE_MS, 0) },
    events: plan.failures === 0 && !plan.tested ? event("verified", "info", "verified: its checks pass") : [],
    action: { kind: "resume" },
  };
}

export function observeResume(plan: ClaimedPlan, situation: Situation): Decision {
  const { node, outcome, now } = situation;
  if (!isOut(node)) return resumed(plan, now);
  const person = noticePerson(plan, situation);
  if (person) return person;
  if (outcome?.ok === false) return announce(plan, outcome.cause, event("failed", "critical", outcome.cause));
  if (now < plan.notBefore) return { plan };
  const notBefore = retryTime(now, FIRST_RETRY_MS, plan.failures);
  return { plan: { ...plan, phase: "drained", failures: plan.failures + 1, notBefore } };
}
