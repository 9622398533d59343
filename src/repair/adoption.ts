// Taking over a drain of which Drover has no plan: its own, after a lost store, or one that `adopt_reasons` names.

import type { BatchNode } from "../contracts/batch.ts";
import type { CheckState } from "../contracts/health.ts";
import { HEAD_PREFIX, isDrainedByCheck, isDrainedUnder } from "./ownership.ts";
import { type Decision, event, type Situation } from "./plan.ts";

/** Whoever drained the node may still be at work, and the two must not take turns for ever. */
export const PROBATION_MS = 3_600_000;

export function adopt({ node, checks, mode, adoptReasons }: Situation): Decision | undefined {
  const { reason } = node;
  if (reason === null || checks === undefined) return undefined;
  const hold = { phase: "drained", reason, failures: 0, notBefore: 0 } as const;
  const id = checks.find((check) => isDrainedByCheck(node, HEAD_PREFIX, check.id))?.id;
  if (id !== undefined) {
    return {
      plan: { ...hold, checks: [id] },
      events: event("adopted", "info", `found drained in Drover's name: ${reason}`, id),
    };
  }
  if (mode === "observe" || !isDrainedUnder(node, adoptReasons)) return undefined;
  return {
    plan: { ...hold, checks: [], adopted: true },
    events: event("adopted", "info", `adopted, by adopt_reasons: ${reason}`),
  };
}

/** The cause is not known, so any check might be the one, and a job that is stuck on the node might be. */
export function mayReleaseAdopted(node: BatchNode, checks: readonly CheckState[]): boolean {
  return !node.busy && checks.length > 0 && checks.every(({ settled, latest }) => settled && latest !== "unknown");
}
