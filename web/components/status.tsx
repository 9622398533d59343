// Health, check status and severity. Each has a shape and a word as well as a colour.

import type { VNode } from "preact";
import type { Severity } from "../../src/contracts/events.ts";
import type { CheckStatus, Health } from "../../src/contracts/health.ts";
import { Icon, type IconName } from "./icon.tsx";

export const HEALTH_MEANINGS: Readonly<Record<Health, string>> = {
  healthy: "Every check passes",
  suspect: "A check warns, or has only just begun to fail",
  failing: "A check fails",
  repairing: "A repair is under way",
  verifying: "Being checked before it returns to service",
  held: "Out of service until a person releases or resumes it",
  unknown: "Its agent is silent, or a check has no result",
};

export const HEALTH_ORDER = Object.keys(HEALTH_MEANINGS) as readonly Health[];

type Status = Health | CheckStatus | Severity;

export const STATUS_ICONS: Readonly<Record<Status, IconName>> = {
  healthy: "tick",
  ok: "tick",
  suspect: "exclamation",
  warning: "exclamation",
  failing: "cross",
  critical: "cross",
  repairing: "cycle",
  verifying: "lens",
  held: "pause",
  unknown: "question",
  info: "info",
};

/** `word` names another state that looks like this status. */
export function Badge({ status, word = status }: { status: Status; word?: string }): VNode {
  return (
    <span class={`badge is-${status}`}>
      <Icon name={STATUS_ICONS[status]} />
      {word}
    </span>
  );
}

/** A badge without room for its word. */
export function Mark({ status }: { status: Status }): VNode {
  return (
    <span class={`mark is-${status}`} role="img" aria-label={status} title={status}>
      <Icon name={STATUS_ICONS[status]} />
    </span>
  );
}
