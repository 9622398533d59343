// Merges a node's report into what the head remembers. A restarted agent knows nothing of earlier faults,
// so a fault stands until its check has passed for long enough to clear it.

import type { CheckState } from "../contracts/health.ts";

export interface RememberedCheck extends CheckState {
  /** The head holds this fault from before the agent last started or the check was last changed. */
  readonly inherited?: boolean;
}

export interface Merged {
  readonly checks: RememberedCheck[];
  /** Faults that end here, and that the agent will not announce since it never knew of them. */
  readonly cleared: CheckState[];
}

/** `complete`: the agent has its current settings, so a check that it does not report is no longer configured. */
export function mergeChecks(
  known: readonly RememberedCheck[],
  reported: readonly CheckState[],
  complete: boolean,
): Merged {
  const remaining = new Map(known.map((check) => [check.id, check]));
  const cleared: CheckState[] = [];
  const checks = reported.map((check): RememberedCheck => {
    const before = remaining.get(check.id);
    remaining.delete(check.id);
    if (before?.status !== "critical") return check;
    if (check.status === "critical") return { ...check, since: before.since };
    if (!check.settled || check.status === "unknown") return { ...before, latest: check.latest, inherited: true };
    if (before.inherited) cleared.push(check);
    return check;
  });
  for (const check of remaining.values()) {
    if (!complete) checks.push({ ...check, latest: "unknown", inherited: true });
    else if (check.status === "critical") cleared.push({ ...check, message: "the check is no longer configured" });
  }
  return { checks, cleared };
}
