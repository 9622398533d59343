// One look at the site: puts together each node's situation, and collects the decisions that change something.

import type { Clock } from "../base/clock.ts";
import type { BatchNode } from "../contracts/batch.ts";
import { Budgets, type Watched } from "./budgets.ts";
import type { Influences } from "./influences.ts";
import type { Ledger } from "./ledger.ts";
import type { Liveness } from "./liveness.ts";
import type { Outcome } from "./outcome.ts";
import { isOut } from "./ownership.ts";
import { type Decision, NO_PLAN, type Plan, type Situation } from "./plan.ts";
import type { Policy } from "./policy.ts";

export type BatchNodes = ReadonlyMap<string, BatchNode>;

export interface Reading {
  readonly nodes: BatchNodes;
  /** The nodes that have a verification reservation. */
  readonly reserved: ReadonlySet<string> | "unknown" | "impossible";
}

export interface SurveySources {
  readonly watched: Watched;
  readonly policy: () => Policy;
  readonly liveness: Pick<Liveness, "lifeOf">;
  readonly influences: Influences;
  readonly ledger: Ledger;
  readonly pause: { readonly why: string | undefined };
  readonly power: { covers(node: string): boolean };
  readonly clock: Clock;
}

export type Decider = (plan: Plan, situation: Situation) => Decision;

export class Survey {
  readonly budgets: Budgets;
  private readonly policy: Policy;

  constructor(
    private readonly sources: SurveySources,
    private readonly plans: ReadonlyMap<string, Plan>,
    private readonly reading: Reading,
  ) {
    this.policy = sources.policy();
    this.budgets = new Budgets({ ...sources, plans, nodes: reading.nodes, policy: this.policy });
  }

  /** Leaves out the nodes that are plainly well, which on a large site are nearly all. */
  *candidates(): Generator<string> {
    const { watched, influences } = this.sources;
    const { nodes, reserved } = this.reading;
    const known = new Set([...this.plans.keys(), ...(typeof reserved === "string" ? [] : reserved)]);
    yield* known;
    for (const name of watched.names()) {
      const node = nodes.get(name);
      if (!node || known.has(name)) continue;
      const passes = watched.currentChecks(name)?.every(({ status }) => status !== "critical");
      if (!passes || isOut(node) || influences.parkingOf(name)) yield name;
    }
  }

  decideAll(
    names: Iterable<string>,
    decide: Decider,
    outcomeOf: (node: string) => Outcome | undefined = () => undefined,
  ): Map<string, Decision> {
    const decisions = new Map<string, Decision>();
    for (const name of names) {
      const node = this.reading.nodes.get(name);
      if (!node) continue;
      const plan = this.plans.get(name) ?? NO_PLAN;
      const decision = decide(plan, this.situationOf(node, outcomeOf(name)));
      if (decision.plan === plan) continue;
      this.budgets.spend(node, plan, decision);
      decisions.set(name, decision);
    }
    return decisions;
  }

  private situationOf(node: BatchNode, outcome: Outcome | undefined): Situation {
    const { watched, liveness, influences, ledger, pause, power, clock } = this.sources;
    const { name } = node;
    // Only an agent can tell of a boot, and run a verification job.
    const hasAgent = !this.policy.isAgentless(name);
    const tried = influences.trials?.due(name);
    const checks = watched.currentChecks(name);
    return {
      now: clock.monotonic(),
      policy: this.policy,
      node,
      checks: tried === undefined ? checks : checks?.filter(({ id }) => id !== tried),
      onTrial: tried !== undefined,
      life: liveness.lifeOf(name, node),
      boot: watched.bootOf(name),
      hasBmc: power.covers(name),
      paused: pause.why,
      suspended: influences.whySuspended(name),
      delayed: influences.whyDelayed(name),
      parking: hasAgent ? influences.parkingOf(name) : undefined,
      reservation: this.reservationOf(name),
      outcome,
      wantsJob: (after) => hasAgent && (influences.jobs?.wanted(name, after) ?? false),
      whyOverLimit: (key, checks) => this.budgets.whyOverLimit(key, node, checks),
      timesDone: (kinds, withinMs) => ledger.count(name, withinMs, ({ kind }) => kinds.includes(kind)),
    };
  }

  private reservationOf(name: string): Situation["reservation"] {
    const { reserved } = this.reading;
    if (typeof reserved === "string") return reserved;
    return reserved.has(name) ? "present" : "absent";
  }
}
