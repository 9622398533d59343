// Who wants to hear of an alert, and which silences cover it. Pure.

import { isWithin } from "../contracts/envelope.ts";
import { incidentCheck } from "../contracts/incident-events.ts";
import type { OpenIncident } from "../contracts/incidents.ts";
import { kindOf, SILENT } from "./fault-kinds.ts";
import type { Receiver } from "./settings.ts";
import { type Alert, isAtLeast } from "./topic.ts";

/** Covers the alerts that fit all that it names. */
export interface Silence {
  readonly nodes?: ReadonlySet<string>;
  readonly check?: string;
  readonly type?: string;
}

/** The faults of nodes that are no news of their own. */
export interface Excuses {
  readonly incidents: readonly OpenIncident[];
  /** Drover is booting them, or has switched them off. */
  readonly meantToBeOff: ReadonlySet<string>;
}

/** Stands in the `check` of events about a receiver. */
export function receiverCheck(name: string): string {
  return `notify:${name}`;
}

export function wants({ name, severity, nodes, site, types }: Receiver, alert: Alert): boolean {
  if (!isAtLeast(alert.severity, severity) || alert.check === receiverCheck(name)) return false;
  const isToldByCheck = isWithin(alert.type, "log") && alert.check !== null && (types?.includes("check") ?? true);
  if (isToldByCheck) return false;
  const isTheirs = alert.node === null ? (site ?? nodes === undefined) : (nodes?.has(alert.node) ?? true);
  const typesOfAlert = alert.action ? [alert.type, alert.action.type] : [alert.type];
  return isTheirs && (types?.some((wanted) => typesOfAlert.some((type) => isWithin(type, wanted))) ?? true);
}

export function covers({ nodes, check, type }: Silence, alert: Alert): boolean {
  if (nodes && (alert.node === null || !nodes.has(alert.node))) return false;
  if (check !== undefined && alert.check !== check && !alert.check?.startsWith(`${check}:`)) return false;
  return type === undefined || isWithin(alert.type, type);
}

/** A receiver that does not hear of incidents still hears of their nodes. */
export function isExcused({ incidents, meantToBeOff }: Excuses, receiver: Receiver, alert: Alert): boolean {
  if (alert.type === "agent.silent" && alert.node !== null && meantToBeOff.has(alert.node)) return true;
  return incidents.some((incident) => explains(incident, alert) && wants(receiver, alertOf(incident)));
}

function explains({ nodes, checks, silent, isCutOff }: OpenIncident, { node, check, type, severity }: Alert): boolean {
  if (node === null) return isCutOff && type === "head.cut-off";
  if (kindOf(type) === SILENT) return silent.has(node);
  if (!nodes.has(node)) return false;
  // Such as "nfs: server not responding", from every client.
  if (isWithin(type, "log")) return severity !== "critical";
  return isWithin(type, "check") && check !== null && checks.includes(check);
}

function alertOf({ id, message, since }: OpenIncident): Alert {
  return {
    key: "",
    node: null,
    check: incidentCheck(id),
    type: "incident.opened",
    severity: "critical",
    message,
    since,
  };
}
