// A plan in words: what Drover has done about a node, and what happens next.

import type { Plan } from "./plan.ts";

export function explainPlan(plan: Plan): string | undefined {
  switch (plan.phase) {
    case "none":
    case "probation":
      return undefined;
    case "waiting":
      if (plan.obstacle === "observing") return "Drover would drain it, but repair.mode is observe.";
      return `Drover has not drained it: ${plan.note}.`;
    case "draining":
      return plan.note === undefined
        ? "Drover is draining it."
        : `Drover could not drain it, and will try again: ${plan.note}.`;
    case "drained": {
      const next = plan.adopted
        ? "Drover has adopted the drain, and will verify and resume it once it is idle and every check passes."
        : "Drover drained it, and will verify and resume it once its agent reports that the checks pass.";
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
      return "Drover has let go of it, and will not resume it.";
  }
}
