// A plan in words: what Drover has done about a node, and what happens next.

import { SWEEP_CHECKS } from "../contracts/probe-sweep.ts";
import { stepName } from "../contracts/steps.ts";
import type { InPlacePlan } from "./in-place-plan.ts";
import { boots, type Climb, runningRung } from "./ladder.ts";
import type { ClaimedPlan, Parking, Plan, TestStage } from "./plan.ts";

interface Context {
  readonly node: string;
  readonly parking: Parking | undefined;
  readonly paused: string | undefined;
}

const TEST_STAGES: Readonly<Record<TestStage, string>> = {
  reserving: "Drover is reserving it for a verification job.",
  opening: "Drover is resuming it inside a reservation, for a verification job.",
  running: "Its verification job is running, and no other job can start on it.",
  releasing: "It has been verified, and Drover is releasing its reservation.",
  closing: "Drover is draining it again after a verification job.",
};

const PARKING_ENDS: Readonly<Record<Parking["id"], string>> = {
  maintenance: "after `drover maintenance end`",
  heat: "once it has cooled; after a shutdown, that takes `drover power on`",
  power: "after `drover power on`",
};

export function explainPlan(plan: Plan, context: Context): string | undefined {
  switch (plan.phase) {
    case "none":
    case "probation":
      return undefined;
    case "waiting":
      if (plan.obstacle === "observing") return "Drover would drain it, but repair.mode is observe.";
      return `Drover has not drained it: ${plan.note}.`;
    case "draining":
      return plan.note === undefined
        ? "Drover is draining it."
        : `Drover could not drain it, and will try again: ${plan.note}.`;
    case "drained":
      return explainDrained(plan, context);
    case "repairing":
      return explainStep(plan.climb);
    case "held":
      return `It is held for a person: ${plan.note}. \`drover node release ${context.node}\` gives it back to Drover.`;
    case "verifying":
      return "Drover is running all its checks afresh, and will resume it if they pass.";
    case "testing":
      return withObstacle(TEST_STAGES[plan.stage], plan.note);
    case "resuming":
      return withObstacle("Drover is resuming it.", plan.note);
    case "overridden":
      if (plan.checks.length === 0) return undefined;
      return `A person resumed it while ${plan.checks.join(" and ")} failed. Drover will not drain it for that until it has cleared once.`;
    case "taken-over":
      return "Drover has let go of it, and will not resume it.";
  }
}

export function explainInPlace(check: string, { climb, givenUp, note }: InPlacePlan): string {
  if (givenUp) return `${check} is left to a person: ${note}.`;
  if (climb.running) return explainStep(climb);
  return `A step for ${check} follows without a drain${note === undefined ? "" : `, but ${note}`}.`;
}

function explainDrained(plan: ClaimedPlan, { node, parking, paused }: Context): string {
  if (parking?.switchedOn) return "Drover is switching it on, and will then verify and resume it.";
  if (parking)
    return `Drover keeps it out for ${parking.id}, and will verify and resume it ${PARKING_ENDS[parking.id]}.`;
  if (paused !== undefined) return `Drover drained it, and does nothing more while ${paused}.`;
  if (plan.rebootFor !== undefined) return withObstacle(`Drover will reboot it for ${plan.rebootFor}.`, plan.note);
  const { due } = plan.climb ?? {};
  if (due) return withObstacle(`Drover drained it, and a step for ${due.check} is next.`, plan.note);
  if (Object.values(SWEEP_CHECKS).some((id) => plan.checks.includes(id))) {
    const how = `Drover drained it, and will resume it once it passes with other nodes; \`drover probe sweep --nodes ${node}\` tries that now.`;
    return withObstacle(how, plan.note);
  }
  const next = plan.adopted
    ? "Drover has adopted the drain, and will verify and resume it once it is idle and every check passes."
    : "Drover drained it, and will verify and resume it once its checks pass.";
  return withObstacle(next, plan.note);
}

function explainStep(climb: Climb | undefined): string {
  const rung = runningRung(climb);
  if (!rung) return "Drover is repairing it.";
  const step = stepName(rung.step);
  if (climb?.running?.performed) return `The step ${step} is done, and Drover waits for ${rung.check} to pass.`;
  return `The step ${step} is under way for ${rung.check}${boots(rung.step) ? "; Drover waits for a new boot" : ""}.`;
}

function withObstacle(sentence: string, note: string | undefined): string {
  return note === undefined ? sentence : `${sentence} Last in the way: ${note}.`;
}
