// How the phases of a repair are shown and ordered.

import type { Health } from "../../src/contracts/health.ts";
import type { NodeRepair } from "../../src/contracts/repair.ts";

/** Stands for the head's own machine, which has no page. `HEAD` of the contracts, without their schemas. */
export const HEAD: typeof import("../../src/contracts/envelope.ts").HEAD = "@head";

/** In the order in which they are listed. Others come last. */
const PHASES = new Map<string, Health>([
  ["held", "held"],
  ["repairing", "repairing"],
  ["in-place", "repairing"],
  ["testing", "verifying"],
  ["verifying", "verifying"],
  ["resuming", "verifying"],
  ["draining", "failing"],
  ["drained", "failing"],
  ["waiting", "suspect"],
]);

export function statusOfRepair({ phase, held }: NodeRepair): Health | "info" {
  return held ? "held" : (PHASES.get(phase) ?? "info");
}

export function mostActiveFirst(repairs: readonly NodeRepair[]): NodeRepair[] {
  const order = [...PHASES.keys()];
  const rank = ({ phase }: NodeRepair): number => (PHASES.has(phase) ? order.indexOf(phase) : order.length);
  return repairs.toSorted((a, b) => rank(a) - rank(b));
}

export function withoutHead(hostlist: string): string {
  const items = hostlist.split(",");
  return items.filter((item) => item !== HEAD).join();
}
