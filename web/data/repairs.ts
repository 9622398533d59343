// How the phases of a repair are shown and ordered.

import type { Health } from "../../src/contracts/health.ts";
import type { NodeRepair } from "../../src/contracts/repair.ts";

/** In the order in which they are listed. Others come last. */
const PHASES = new Map<string, Health>([
  ["held", "held"],
  ["repairing", "repairing"],
  ["testing", "verifying"],
  ["verifying", "verifying"],
  ["resuming", "verifying"],
  ["draining", "failing"],
  ["drained", "failing"],
  ["waiting", "suspect"],
]);

export function statusOfPhase(phase: string): Health | "info" {
  return PHASES.get(phase) ?? "info";
}

export function mostActiveFirst(repairs: readonly NodeRepair[]): NodeRepair[] {
  const order = [...PHASES.keys()];
  const rank = ({ phase }: NodeRepair): number => (PHASES.has(phase) ? order.indexOf(phase) : order.length);
  return repairs.toSorted((a, b) => rank(a) - rank(b));
}
