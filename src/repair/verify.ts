// Verification: the node runs every check afresh, just before it is given jobs again or is rebooted.

import { messageOf } from "../base/errors.ts";
import { type AskNode, RUN_CHECKS } from "../contracts/requests.ts";
import type { Outcome } from "./outcome.ts";

export const VERIFY_TIMEOUT_MS = 120_000;
/** By then an outcome has come, so one that no decision has seen is lost. */
export const ANSWER_OVERDUE_MS = VERIFY_TIMEOUT_MS + 30_000;

/** No check may be critical, and those in `mustAnswer` may not be unknown either. Never rejects. */
export async function verifyNode(ask: AskNode, node: string, mustAnswer: readonly string[] | "all"): Promise<Outcome> {
  try {
    const results = await ask(node, RUN_CHECKS, null, VERIFY_TIMEOUT_MS);
    const bad = results.filter(({ id, status }) => {
      return status === "critical" || (status === "unknown" && (mustAnswer === "all" || mustAnswer.includes(id)));
    });
    return bad.length === 0
      ? { ok: true }
      : { ok: false, cause: bad.map(({ id, message }) => `${id}: ${message}`).join("; ") };
  } catch (error) {
    return { ok: false, cause: `it could not be verified: ${messageOf(error)}` };
  }
}

/** Ok only if the node has run the check, and it is neither critical nor unknown. Never rejects. */
export async function verifyCheck(ask: AskNode, node: string, check: string): Promise<Outcome> {
  const results = await ask(node, RUN_CHECKS, null, VERIFY_TIMEOUT_MS).catch(() => []);
  const status = results.find(({ id }) => id === check)?.status;
  return status === "ok" || status === "warning" ? { ok: true } : { ok: false, cause: `${check} has not passed` };
}
