// Taking over a drain of which Drover has no plan: its own, after a lost store, or one that `adopt_reasons` names.

import type { BatchNode } from "../contracts/batch.ts";
import type { CheckState } from "../contracts/health.ts";
import { event } from "./outcome.ts";
import { HEAD_PREFIX, isDrainedByCheck, isDrainedUnder, withoutNotes } from "./ownership.ts";
import type { Decision, Situation } from "./plan.ts";
import { HUNG } from "./settings.ts";

/** Whoever drained the node may still be at work, and the two must not take turns for ever. */
export const PROBATION_MS = 3_600_000;

/** What a reason names in place of a check. */
export const VERIFICATION = "verification";
export const ASKED_REBOOT = "reboot";

export function adopt({ node, checks, policy, boot, paused }: Situation): Decision | undefined {
  if (node.reason === null || checks === undefined) return undefined;
  const reason = withoutNotes(node.reason);
  const claim = { phase: "drained", reason, failures: 0, notBefore: 0 } as const;
  const causes = [...checks.map(({ id }) => id), HUNG, VERIFICATION, ASKED_REBOOT];
  const id = causes.find((cause) => isDrainedByCheck(node, HEAD_PREFIX, cause));
  if (id !== undefined) {
    return {
      plan: { ...claim, checks: [id] },
      events: event("adopted", "info", `found drained in Drover's name: ${reason}`, id),
    };
  }
  if (!isDrainedUnder(node, policy.settings.adopt_reasons) || policy.isAgentless(node.name)) return undefined;
  if (policy.mode(node.partitions, undefined) === "observe" || paused !== undefined) return undefined;
  return {
    plan: { ...claim, checks: [], adopted: true, trustedBoot: boot },
    events: event("adopted", "info", `adopted, by adopt_reasons: ${reason}`),
  };
}

/** The cause is not known, so any check might be the one, and a job that is stuck on the node might be. */
export function mayReleaseAdopted(node: BatchNode, checks: readonly CheckState[]): boolean {
  return !node.busy && checks.length > 0 && checks.every(({ settled, latest }) => settled && latest !== "unknown");
}
