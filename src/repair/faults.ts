// What a node's checks and its silence are evidence for.

import type { CheckState } from "../contracts/health.ts";
import type { Situation } from "./plan.ts";
import { HUNG } from "./settings.ts";

export interface Fault {
  readonly id: string;
  readonly message: string;
}

/** Debounced faults whose latest run failed too: one that is on its way to clearing starts nothing. */
export function presentFaults(checks: readonly CheckState[] = []): CheckState[] {
  return checks.filter((check) => check.status === "critical" && check.latest === "critical");
}

/** A dead node is Drover's business only if the site has steps for it, and it has not died with its neighbours. */
export function faultsOf({ checks, life, node, suspended, policy }: Situation): Fault[] {
  if (life !== "dead") return presentFaults(checks);
  const hung = !node.responding && suspended === undefined && policy.ladder(node.name, HUNG).length > 0;
  return hung ? [{ id: HUNG, message: "its agent is silent, and the batch system does not hear it" }] : [];
}

/** No check is failing or about to, and those that were the cause have really passed since. */
export function looksMended(causes: readonly string[], checks: readonly CheckState[]): boolean {
  return checks.every(({ id, status, latest }) => {
    if (status === "critical" || latest === "critical") return false;
    return !causes.includes(id) || (status !== "unknown" && latest !== "unknown");
  });
}
