// One word for a node, from its checks and its repair.

import type { CheckState, Health } from "../contracts/health.ts";
import { isClaimed, type Plan } from "../repair/plan.ts";

/** `checks` is undefined while the agent is silent. */
export function healthOf(checks: readonly CheckState[] | undefined, plan: Plan): Health {
  if (plan.phase === "held" || plan.phase === "repairing") return plan.phase;
  if (checks === undefined) return "unknown";
  if (checks.some(({ status }) => status === "critical")) return "failing";
  const neverDrained = plan.phase === "draining" && plan.previousReason === undefined;
  const parked = (plan.phase === "draining" || plan.phase === "drained") && plan.ordered;
  if (isClaimed(plan) && !neverDrained && !parked) return "verifying";
  if (checks.some(({ status, latest }) => status === "warning" || latest === "critical")) return "suspect";
  // A check that has never had a result is not known to pass.
  const unanswered = ({ status, latest, settled }: CheckState): boolean =>
    status === "unknown" || (latest === "unknown" && !settled);
  return checks.some(unanswered) ? "unknown" : "healthy";
}
