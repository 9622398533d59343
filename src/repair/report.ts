// The state of all repairs, as `drover repair status` and the dashboard show it.

import { compareNodeNames } from "../base/hostlist.ts";
import type { NodeRepair, RepairStatus, Rung as RungReport } from "../contracts/repair.ts";
import { type RepairStep, stepName } from "../contracts/steps.ts";
import { ASKED, ladderOf } from "./climbing.ts";
import type { EngineOptions, RepairEngine } from "./engine.ts";
import { explainInPlace, explainPlan } from "./explain.ts";
import type { InPlaceRepairs } from "./in-place.ts";
import type { InPlacePlan } from "./in-place-plan.ts";
import { attemptsAt, type Climb, NO_CLIMB, nextRung, rungsOf, runningRung } from "./ladder.ts";
import type { Liveness } from "./liveness.ts";
import type { Pause } from "./pause.ts";
import { isClaimed, type Plan } from "./plan.ts";

export interface ReportSources extends Pick<EngineOptions, "policy" | "influences" | "clock"> {
  readonly engine: RepairEngine;
  readonly inPlace: InPlaceRepairs;
  readonly liveness: Liveness;
  readonly pause: Pause;
}

export class RepairReport {
  constructor(private readonly sources: ReportSources) {}

  status(): RepairStatus {
    const { engine, inPlace, liveness, pause, policy } = this.sources;
    const budgets = engine.budgets();
    const rate = (key: "max_reboots" | "max_power_cycles"): RepairStatus["reboots"] => ({
      ...budgets.of(key).usage,
      withinMs: policy().limits(key).site.withinMs ?? 0,
    });
    const names = [...new Set([...engine.allPlans().keys(), ...inPlace.allPlans().keys()])].sort(compareNodeNames);
    return {
      mode: policy().settings.mode,
      exceptions: policy().exceptions(),
      paused: pause.record ?? null,
      cutOff: liveness.whyCutOff() ?? null,
      drained: budgets.of("max_drained").usage,
      reboots: rate("max_reboots"),
      powerCycles: rate("max_power_cycles"),
      nodes: names.flatMap((name) => this.repairOf(name) ?? []),
    };
  }

  whySuspended(node: string): string | undefined {
    return this.sources.influences.whySuspended(node);
  }

  repairOf(node: string): NodeRepair | undefined {
    const { engine, inPlace, influences, pause } = this.sources;
    const plan = engine.planOf(node);
    const explanation = explainPlan(plan, { node, parking: influences.parkingOf(node), paused: pause.why });
    if (explanation !== undefined) return this.planned(node, plan, explanation);
    const plans = inPlace.allPlans().get(node);
    return plans && this.inPlace(node, [...plans]);
  }

  private planned(node: string, plan: Plan, explanation: string): NodeRepair {
    const { phase } = plan;
    const held = phase === "held";
    if (!isClaimed(plan)) return { node, phase, held, reason: null, explanation, ladder: [], deadline: null };
    const { climb = NO_CLIMB } = plan;
    const asked = plan.rebootFor === undefined ? [] : [ASKED];
    const checks = new Set([...asked, ...climb.attempts.map(({ check }) => check), ...plan.checks]);
    const policy = this.sources.policy();
    const waitsFor = phase === "drained" ? plan.note : undefined;
    const ladder = [...checks].flatMap((check) => reportRungs(check, ladderOf(policy, node, check), climb, waitsFor));
    return { node, phase, held, reason: plan.reason, explanation, ladder, deadline: this.deadlineOf(climb) };
  }

  private inPlace(node: string, plans: readonly (readonly [string, InPlacePlan])[]): NodeRepair {
    return {
      node,
      phase: "in-place",
      held: plans.some(([, { givenUp }]) => givenUp),
      reason: null,
      explanation: plans.map(([check, plan]) => explainInPlace(check, plan)).join(" "),
      ladder: plans.flatMap(([check, { climb, note, givenUp }]) =>
        reportRungs(
          check,
          this.sources.inPlace.ladderOf(node, check),
          givenUp ? { attempts: climb.attempts } : climb,
          note,
        ),
      ),
      deadline: this.deadlineOf(plans.find(([, { climb }]) => climb.running)?.[1].climb),
    };
  }

  private deadlineOf(climb: Climb | undefined): string | null {
    const { clock } = this.sources;
    return climb?.running ? new Date(clock.now() + climb.running.deadline - clock.monotonic()).toISOString() : null;
  }
}

function reportRungs(check: string, steps: readonly RepairStep[], climb: Climb, waitsFor?: string): RungReport[] {
  const running = runningRung(climb);
  const due = climb.due?.check === check && !running ? nextRung(check, steps, climb) : undefined;
  return rungsOf(check, steps).map((rung) => {
    const attempts = attemptsAt(rung, climb);
    const last = attempts.at(-1);
    let state: RungReport["state"] = "ahead";
    if (last) state = last.skipped ? "skipped" : "tried";
    if (last && last === running) state = "running";
    if (due?.index === rung.index) state = "waiting";
    return {
      check,
      step: stepName(rung.step),
      state,
      tries: attempts.filter(({ skipped }) => !skipped).length,
      maxTries: rung.step.tries ?? 1,
      note: (state === "waiting" ? waitsFor : last?.note) ?? null,
    };
  });
}
