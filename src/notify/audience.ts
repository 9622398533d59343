// Who wants to hear of an alert, and which silences cover it. Pure.

import { isWithin } from "../contracts/envelope.ts";
import type { Receiver } from "./settings.ts";
import { type Alert, isAtLeast } from "./topic.ts";

/** Covers the alerts that fit all that it names. */
export interface Silence {
  readonly nodes?: ReadonlySet<string>;
  readonly check?: string;
  readonly type?: string;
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
