// What a node's checks are evidence for.

import type { CheckState } from "../contracts/health.ts";

/** Debounced faults whose latest run failed too: one that is on its way to clearing starts nothing. */
export function presentFaults(checks: readonly CheckState[] = []): CheckState[] {
  return checks.filter((check) => check.status === "critical" && check.latest === "critical");
}

/** No check is failing or about to, and those that were the cause have really passed since. */
export function looksMended(causes: readonly string[], checks: readonly CheckState[]): boolean {
  return checks.every(({ id, status, latest }) => {
    if (status === "critical" || latest === "critical") return false;
    return !causes.includes(id) || (status !== "unknown" && latest !== "unknown");
  });
}
