// What the handling of lost jobs is given to work with, and the questions that all its parts ask.

import type { Clock } from "../../base/clock.ts";
import type { BatchSystem } from "../../batch/batch-system.ts";
import type { BatchNode } from "../../contracts/batch.ts";
import type { NewEvent, Severity } from "../../contracts/events.ts";
import type { AskNode } from "../../contracts/requests.ts";
import type { EventWriter } from "../../store/event-writer.ts";
import { runningRung } from "../ladder.ts";
import { isClaimed } from "../plan.ts";
import type { Repairs } from "../repairs.ts";
import type { HungPolicy } from "../settings.ts";
import { HUNG } from "../settings.ts";
import type { LostRuns } from "./lost-runs.ts";

export interface Surroundings {
  readonly batch: Pick<BatchSystem, "jobs" | "endJobs" | "setDown">;
  /** The last listing. It only says whether a new one is worth reading. */
  readonly lastNodes: () => ReadonlyMap<string, BatchNode> | undefined;
  readonly repairs: Pick<
    Repairs,
    "planOf" | "lifeOf" | "whyCutOff" | "whyPaused" | "whyNotAct" | "whySuspended" | "readNodes" | "exclusively"
  >;
  readonly runs: LostRuns;
  readonly ask: AskNode;
  readonly events: EventWriter;
  readonly policy: () => HungPolicy;
  readonly clock: Clock;
}

/** It is dead, and its silence is its own: not the head's, and not an incident's. */
export function isDead(node: string, { repairs }: Surroundings): boolean {
  const life = repairs.lifeOf(node);
  const plan = repairs.planOf(node);
  // A power cycle excuses the node's silence, but only a dead node is given one.
  const beingCycled = isClaimed(plan) && runningRung(plan.climb)?.step.step === "power-cycle";
  if (life !== "dead" && !(life === "unclear" && beingCycled)) return false;
  return repairs.whyCutOff() === undefined && repairs.whySuspended(node) === undefined;
}

export function mayActOn(node: string, { repairs }: Surroundings): boolean {
  return (repairs.whyNotAct(node, HUNG) ?? repairs.whySuspended(node) ?? repairs.whyCutOff()) === undefined;
}

export function jobEvent(type: string, severity: Severity, node: string, message: string): NewEvent {
  return { type: `repair.${type}`, severity, node, check: HUNG, message };
}
