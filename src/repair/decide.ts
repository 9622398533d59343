// The repair state machine: a pure function from a node's plan and its present situation to the next plan.

import { adopt } from "./adoption.ts";
import { noticePerson } from "./claim.ts";
import { considerStep } from "./climbing.ts";
import { considerDrain, keepReasonTrue, observeDrain, watchProbation, watchTakenOver } from "./draining.ts";
import { event } from "./outcome.ts";
import type { ClaimedPlan, Decision, Plan, Situation } from "./plan.ts";
import { concludeVerification, considerRelease, observeResume } from "./returning.ts";
import { observeStep } from "./running-step.ts";
import { adoptReservation, observeTest } from "./testing.ts";

export function decide(plan: Plan, situation: Situation): Decision {
  switch (plan.phase) {
    case "none":
      return adoptReservation(situation) ?? adopt(situation) ?? considerDrain(plan, situation);
    case "waiting":
      return adopt(situation) ?? considerDrain(plan, situation);
    case "probation":
      return watchProbation(plan, situation);
    case "draining":
      return observeDrain(plan, situation);
    case "drained":
      return noticePerson(plan, situation) ?? watchDrained(plan, situation);
    case "repairing":
      return noticePerson(plan, situation) ?? observeStep(plan, situation);
    case "held":
      return noticePerson(plan, situation) ?? { plan };
    case "verifying":
      return noticePerson(plan, situation) ?? concludeVerification(plan, situation);
    case "testing":
      return observeTest(plan, situation);
    case "resuming":
      return observeResume(plan, situation);
    case "overridden":
      return considerDrain(plan, situation);
    case "taken-over":
      return watchTakenOver(plan, situation);
  }
}

function watchDrained(plan: ClaimedPlan, situation: Situation): Decision {
  const { outcome } = situation;
  // Unless a check is being run afresh, an outcome in this phase is that of ending jobs.
  if (outcome?.ok === false && plan.failures === 0 && plan.climb?.due?.askedAt === undefined) {
    return { plan: { ...plan }, events: event("failed", "critical", outcome.cause) };
  }
  if (situation.suspended !== undefined && !plan.shared) return { plan: { ...plan, shared: true } };
  if (situation.now < plan.notBefore || situation.paused !== undefined) return { plan };
  const rewording = keepReasonTrue(plan, situation);
  if (rewording) return rewording;
  if (situation.parking) return { plan };
  return considerStep(plan, situation) ?? considerRelease(plan, situation);
}
