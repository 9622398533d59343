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

// Twice what one report may hold.
const MAX_REMEMBERED = 2000;

/** `complete`: the agent has its current settings, so a check that it does not report is no longer configured. */
export function mergeChecks(
  known: readonly RememberedCheck[],
  reported: readonly CheckState[],
  complete: boolean,
): Merged {
  if (areSameWithoutFault(known, reported)) {
    // What has not changed is kept, so that the garbage collector need not move a copy of it each round.
    return { checks: reported.map((check, index) => unlessChanged(known[index], check)), cleared: [] };
  }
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
  const unreported = [...remaining.values()];
  const faults = unreported.filter(({ status }) => status === "critical");
  if (complete) {
    for (const check of faults) cleared.push({ ...check, message: "the check is no longer configured" });
  } else {
    const others = unreported.filter(({ status }) => status !== "critical");
    const kept = [...faults, ...others].slice(0, MAX_REMEMBERED - checks.length);
    for (const check of kept) checks.push({ ...check, latest: "unknown", inherited: true });
  }
  return { checks, cleared };
}

function areSameWithoutFault(known: readonly RememberedCheck[], reported: readonly CheckState[]): boolean {
  if (known.length !== reported.length) return false;
  return known.every(({ id, status }, index) => status !== "critical" && id === reported[index]?.id);
}

function unlessChanged(before: RememberedCheck | undefined, check: CheckState): RememberedCheck {
  const isSame =
    before?.message === check.message &&
    before.status === check.status &&
    before.latest === check.latest &&
    before.since === check.since &&
    before.settled === check.settled &&
    before.clearable === check.clearable &&
    !before.inherited;
  return isSame ? before : check;
}
