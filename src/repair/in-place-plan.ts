// A ladder that is climbed with no drain: for a warning, on a node of no batch system, or on the head. Pure.

import { plural } from "../base/text.ts";
import { formatDuration } from "../base/units.ts";
import type { NewEvent } from "../contracts/events.ts";
import type { CheckState } from "../contracts/health.ts";
import { type RepairStep, stepName } from "../contracts/steps.ts";
import {
  beginStep,
  type Climb,
  describeAttempts,
  isLocal,
  NO_CLIMB,
  nextRung,
  type Rung,
  watchStep,
} from "./ladder.ts";
import type { Deed } from "./ledger.ts";
import { event, type Outcome } from "./outcome.ts";
import type { Policy } from "./policy.ts";

/** It lasts until the check passes. */
export interface InPlacePlan {
  readonly climb: Climb;
  readonly givenUp?: boolean;
  /** What is in the way, as last announced. */
  readonly note?: string;
}

export interface InPlaceSituation {
  readonly now: number;
  readonly policy: Policy;
  readonly partitions: readonly string[];
  /** Its status is ok if it no longer exists. */
  readonly check: Pick<CheckState, "id" | "status" | "latest">;
  readonly steps: readonly RepairStep[];
  readonly runsJobs: boolean;
  /** Why no step may begin. */
  readonly obstacle: string | undefined;
  readonly outcome: Outcome | undefined;
  /** How often a ladder was begun for this check in that time. */
  timesBegun(withinMs: number): number;
}

export interface InPlaceDecision {
  /** The same object if nothing changes. */
  readonly plan: InPlacePlan | undefined;
  readonly events?: readonly NewEvent[];
  readonly rung?: Rung;
  readonly deed?: Deed;
}

export function decideInPlace(plan: InPlacePlan | undefined, situation: InPlaceSituation): InPlaceDecision {
  const { now, check, outcome, policy } = situation;
  const cleared = check.status === "ok";
  if (plan?.climb.running) {
    const news = { now, patienceMs: policy.patienceMs, outcome, cleared, clearing: check.latest === "ok" };
    const progress = watchStep(plan.climb, news);
    return progress ? { plan: { climb: progress.climb }, events: progress.events } : { plan };
  }
  if (cleared) return { plan: undefined, events: endOf(plan, check.id) };
  if (plan?.givenUp || !isPresent(check)) return { plan };
  if (!plan) return { plan: { climb: { ...NO_CLIMB, due: { check: check.id, since: now } } } };
  return considerStep(plan, situation);
}

export function isPresent({ status, latest }: InPlaceSituation["check"]): boolean {
  return (status === "warning" || status === "critical") && (latest === "warning" || latest === "critical");
}

function endOf(plan: InPlacePlan | undefined, check: string): NewEvent[] {
  return plan?.givenUp || plan?.climb.attempts.length ? event("mended", "info", `${check} passes again`, check) : [];
}

function considerStep(plan: InPlacePlan, situation: InPlaceSituation): InPlaceDecision {
  const { now, policy, partitions, steps } = situation;
  const { id } = situation.check;
  const { climb } = plan;
  const rung = nextRung(id, steps, climb);
  // A reboot needs a drain, so the ladder ends before it.
  if (!rung || !isLocal(rung.step.step)) return giveUp(plan, id, describeAttempts(climb));
  if (policy.mode(partitions, id) === "observe") {
    const message = `would try ${stepName(rung.step)} for ${id}, without a drain (observe mode)`;
    return announce(plan, "repair.mode is observe", event("would-repair", "info", message, id));
  }
  const isFirst = climb.attempts.length === 0;
  if (isFirst && now - (climb.due?.since ?? 0) < policy.settleMs) return { plan };
  const { relapses, withinMs } = policy.holdAfter(partitions, id);
  if (isFirst && situation.timesBegun(withinMs) >= relapses) {
    return giveUp(plan, id, `it is back after ${plural(relapses, "repair")} within ${formatDuration(withinMs)}`);
  }
  const waitsForJobs = situation.runsJobs && rung.step.jobs !== "ignore";
  const obstacle = situation.obstacle ?? (waitsForJobs ? "jobs run on the node" : undefined);
  if (obstacle !== undefined) {
    return announce(plan, obstacle, event("waiting", "info", `${stepName(rung.step)} waits: ${obstacle}`, id));
  }
  const { climb: begun, events } = beginStep(climb, rung, now);
  return { plan: { climb: begun }, events, rung, deed: isFirst ? { kind: "in-place", check: id } : undefined };
}

function announce(plan: InPlacePlan, note: string, events: NewEvent[]): InPlaceDecision {
  return plan.note === note ? { plan } : { plan: { ...plan, note }, events };
}

function giveUp({ climb }: InPlacePlan, check: string, why: string): InPlaceDecision {
  return {
    plan: { climb, givenUp: true, note: why },
    events: event("gave-up", "warning", `${check} is left to a person: ${why}`, check),
  };
}
