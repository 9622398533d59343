// The event that says that a check has reached a new status.

import type { NewEvent, Severity } from "../contracts/events.ts";
import type { CheckResult, CheckStatus } from "../contracts/health.ts";

const CHANGES: Readonly<Record<CheckStatus, { readonly type: string; readonly severity: Severity }>> = {
  critical: { type: "check.failed", severity: "critical" },
  warning: { type: "check.warning", severity: "warning" },
  unknown: { type: "check.unknown", severity: "warning" },
  ok: { type: "check.cleared", severity: "info" },
};

export function changeEvent({ id, status, message }: CheckResult): NewEvent {
  return { ...CHANGES[status], check: id, message: `${id}: ${message}` };
}
