// What `drover node reboot` and `drover node release` do to a plan. Pure.

import { ASKED_REBOOT } from "./adoption.ts";
import { backToDrained } from "./claim.ts";
import { beginDrain } from "./draining.ts";
import { isDrainedFor, isOut, whyUntouchable } from "./ownership.ts";
import { type Claim, type Decision, isClaimed, type Plan, type Situation } from "./plan.ts";

export type Verdict =
  | { readonly kind: "taken"; readonly decision: Decision; readonly message: string }
  | { readonly kind: "refused"; readonly message: string }
  /** It is drained, but not by Drover, so no plan can be made for it. */
  | { readonly kind: "foreign" };

const refused = (message: string): Verdict => ({ kind: "refused", message });

export function orderReboot(plan: Plan, situation: Situation, actor: string): Verdict {
  const { node, boot } = situation;
  const obstacle = whyNotReboot(plan, situation);
  if (obstacle !== undefined) return refused(`not rebooted: ${obstacle}`);
  const message = `it is rebooted ${node.busy ? "once its jobs have ended" : "now"}, then verified and resumed`;
  if (isClaimed(plan) && isDrainedFor(node, plan.reason)) {
    const decision = { plan: { ...afresh(plan), rebootFor: actor }, deed: { kind: "release" } } as const;
    return { kind: "taken", decision, message };
  }
  if (isOut(node)) return node.drain ? { kind: "foreign" } : refused(`not rebooted: it is down: ${node.reason}`);
  const cause = { id: ASKED_REBOOT, message: `asked for by ${actor}` };
  const decision = beginDrain(plan, situation, cause, {
    checks: [],
    ordered: true,
    rebootFor: actor,
    trustedBoot: boot,
  });
  return { kind: "taken", decision, message: `drained; ${message}` };
}

function whyNotReboot(plan: Plan, { node, life, paused, parking }: Situation): string | undefined {
  if (plan.phase === "repairing") return "a repair step is under way";
  if (plan.phase === "testing") return "its verification job is under way";
  if (plan.phase === "draining" || plan.phase === "resuming")
    return `Drover is ${plan.phase} it; ask again in a moment`;
  if (parking) return `it is kept out for ${parking.id}: ${parking.message}`;
  if (life === "dead") return "it does not answer; see `drover power`";
  if (life === "unclear") return "no agent is heard on it, so its new boot could not be verified";
  return paused ?? whyUntouchable(node);
}

export function orderRelease(plan: Plan): Verdict {
  if (plan.phase !== "held") return refused("it is not held");
  const decision = { plan: afresh(plan), deed: { kind: "release" } } as const;
  return {
    kind: "taken",
    decision,
    message: "released: it is repaired anew if it fails, and else verified and resumed",
  };
}

function afresh(claim: Claim): Claim & { readonly phase: "drained" } {
  return { ...backToDrained(claim), climb: undefined, leaving: undefined, rebootFor: undefined, testFailures: 0 };
}
