// The budgets of one look at the site, spent as its decisions are made. Each is counted only when it is asked for.

import type { BatchNode } from "../contracts/batch.ts";
import type { CheckState } from "../contracts/health.ts";
import { Budget, type LimitKey } from "./budget.ts";
import type { Ledger } from "./ledger.ts";
import { drainingCheck, HEAD_PREFIX } from "./ownership.ts";
import { type Decision, isClaimed, NO_PLAN, type Plan } from "./plan.ts";
import type { Policy } from "./policy.ts";

/** The nodes whose agents have ever reported. */
export interface Watched {
  names(): Iterable<string>;
  /** Undefined while the agent is silent. */
  currentChecks(node: string): readonly CheckState[] | undefined;
  bootOf(node: string): string | undefined;
}

interface Sources {
  readonly nodes: ReadonlyMap<string, BatchNode>;
  readonly plans: ReadonlyMap<string, Plan>;
  readonly watched: Watched;
  readonly ledger: Ledger;
  readonly policy: Policy;
}

/** `observed` also counts the nodes that would be drained, so that those never use up the real budget. */
type Account = LimitKey | "observed";

export class Budgets {
  private readonly counted = new Map<Account, Budget>();

  constructor(private readonly sources: Sources) {}

  of(account: Account): Budget {
    const budget = this.counted.get(account) ?? this.count(account);
    this.counted.set(account, budget);
    return budget;
  }

  whyOverLimit(key: LimitKey, node: BatchNode, checks: readonly string[]): string | undefined {
    const observing = key === "max_drained" && this.sources.policy.mode(node.partitions, checks[0]) === "observe";
    const isCounted = key === "max_reboots" && turnOf(this.sources.plans.get(node.name) ?? NO_PLAN) !== undefined;
    return this.of(observing ? "observed" : key).whyExhausted(node, checks, isCounted);
  }

  spend(node: BatchNode, before: Plan, { plan, deed }: Decision): void {
    for (const account of ["max_drained", "observed"] as const) {
      const checks = drainedFor(plan, node, account);
      if (checks && !drainedFor(before, node, account)) this.of(account).spend(node, checks);
    }
    const checks = deed?.check === undefined ? [] : [deed.check];
    const rebootedFor = deed?.kind === "reboot" ? checks : turnOf(plan);
    if (rebootedFor && !turnOf(before)) this.of("max_reboots").spend(node, rebootedFor);
    if (deed?.kind === "power-cycle") this.of("max_power_cycles").spend(node, checks);
  }

  private count(account: Account): Budget {
    const { nodes, plans, watched, ledger, policy } = this.sources;
    const population = [...watched.names()].flatMap((name) => nodes.get(name) ?? []);
    // No node has a check called `hung`; its share is of all.
    const countWith = (check: string): number =>
      population.filter(({ name }) => watched.currentChecks(name)?.some(({ id }) => id === check)).length ||
      population.length;
    const budget = new Budget(policy.limits(account === "observed" ? "max_drained" : account), population, countWith);
    if (account === "max_drained" || account === "observed") {
      for (const node of nodes.values()) {
        const checks = drainedFor(plans.get(node.name) ?? NO_PLAN, node, account);
        if (checks) budget.spend(node, checks);
      }
      return budget;
    }
    for (const { node, check, ageMs } of ledger.all(account === "max_reboots" ? "reboot" : "power-cycle")) {
      budget.spend(nodes.get(node) ?? { partitions: [] }, check === undefined ? [] : [check], ageMs);
    }
    for (const [node, plan] of account === "max_reboots" ? plans : []) {
      const checks = turnOf(plan);
      if (checks) budget.spend(nodes.get(node) ?? { partitions: [] }, checks);
    }
    return budget;
  }
}

/** The check for whose reboot the node's jobs are being ended; undefined if they are not. */
function turnOf(plan: Plan): readonly string[] | undefined {
  const due = plan.phase === "drained" ? plan.climb?.due : undefined;
  return due?.hasTurn ? [due.check] : undefined;
}

/** The checks for which the node takes a share of the budget; undefined if it takes none. */
function drainedFor(plan: Plan, node: BatchNode, account: "max_drained" | "observed"): readonly string[] | undefined {
  if (isClaimed(plan)) return plan.ordered ? undefined : plan.checks;
  if (plan.phase === "waiting" && plan.obstacle === "observing") {
    return account === "observed" ? [plan.check ?? ""] : undefined;
  }
  // Drained in Drover's name, and not yet adopted because its agent is silent.
  const check = plan.phase === "taken-over" ? undefined : drainingCheck(node, HEAD_PREFIX);
  return check === undefined ? undefined : [check];
}
