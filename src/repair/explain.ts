// A plan in words: what Drover has done about a node, and what happens next.

import type { Plan } from "./plan.ts";

export function explainPlan(plan: Plan): string | undefined {
  switch (plan.phase) {
    case "none":
      return undefined;
    case "waiting":
      if (plan.obstacle === "observing") return "Drover would drain it, but repair.mode is observe.";
      return `Drover has not drained it: ${plan.note}.`;
    case "draining":
      return plan.note === undefined
        ? "Drover is draining it."
        : `Drover could not drain it, and will try again: ${plan.note}.`;
    case "drained": {
      const next = `Drover drained it, and will verify and resume it once ${plan.checks.join(" and ")} and all other checks pass.`;
      return plan.note === undefined ? next : `${next} Last in the way: ${plan.note}.`;
    }
    case "verifying":
      return "Drover is running all its checks afresh, and will resume it if they pass.";
    case "resuming":
      return plan.note === undefined
        ? "Drover is resuming it."
        : `Drover is resuming it. Last in the way: ${plan.note}.`;
    case "overridden":
      return `A person resumed it while ${plan.checks.join(" and ")} failed. Drover will not drain it for that until it has cleared once.`;
    case "taken-over":
      return "Someone replaced Drover's reason with their own, so Drover will not resume it.";
  }
}
