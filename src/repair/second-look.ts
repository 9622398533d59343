// Before a reboot, or a hold with which a ladder begins, the node runs the failing check afresh: its last result may be as old as its `every`.

import { event } from "./outcome.ts";
import type { ClaimedPlan, Decision, Situation } from "./plan.ts";
import { ANSWER_OVERDUE_MS } from "./verify.ts";

/** Undefined once the check has failed again, or the node has proved unable to run it. */
export function lookAgain(plan: ClaimedPlan, { now, outcome, policy }: Situation): Decision | undefined {
  const { climb } = plan;
  if (!climb?.due) return undefined;
  const { check, askedAt } = climb.due;
  if (askedAt === undefined || now - askedAt >= ANSWER_OVERDUE_MS) {
    const due = { ...climb.due, askedAt: now };
    return { plan: { ...plan, climb: { ...climb, due } }, action: { kind: "look-again", check } };
  }
  if (!outcome) return { plan };
  if (!outcome.ok) return undefined;

  // The agent now runs the check in its next round, which ends the fault in the usual way.
  const note = `${check} passes when it is run afresh`;
  const due = { ...climb.due, askedAt: undefined };
  return {
    plan: { ...plan, climb: { ...climb, due }, note, notBefore: now + policy.patienceMs / 4 },
    events: plan.note === note ? [] : event("waiting", "info", `its next step waits: ${note}`, check),
  };
}
