// What is remembered of an incident, which is plain JSON, and the events of its timeline.

import type { NewEvent, Severity } from "../../contracts/events.ts";
import { incidentCheck } from "../../contracts/incident-events.ts";
import type { CauseKind, PartitionPause } from "../../contracts/incidents.ts";

export interface Cause {
  readonly kind: CauseKind;
  readonly name: string;
  readonly title: string;
}

/** One complaint of many nodes. A dead switch may make two: silence, and a file system that hangs. */
export interface Strand {
  /** The `key` of the complaint. */
  readonly complaint: string;
  readonly cause: Cause;
  /** Every node that has had the complaint during the incident. */
  readonly nodes: readonly string[];
}

export interface Pause extends PartitionPause {
  /** The command to pause may have reached the batch system. */
  readonly sent?: boolean;
  /** Who has asked for it to end. */
  readonly endedBy?: string;
}

export interface Incident {
  readonly id: number;
  readonly state: "open" | "recovering" | "closed";
  readonly cause: Cause;
  readonly strands: readonly Strand[];
  readonly checks: readonly string[];
  /** Milliseconds since 1970. `beganAt` is when its first node failed. */
  readonly beganAt: number;
  readonly openedAt: number;
  readonly closed?: { readonly at: number; readonly how: string };
  readonly acknowledged?: { readonly actor: string; readonly at: number };
  readonly pauses: readonly Pause[];
  /** Partitions that would have been paused in act mode. */
  readonly observed?: readonly string[];
}

export function involvedIn({ strands }: Incident): Set<string> {
  return new Set(strands.flatMap(({ nodes }) => nodes));
}

/** Drover has the partition down, or is about to. */
export function isInForce({ state }: Pause): boolean {
  return state !== "resumed" && state !== "left";
}

/** Nothing more will be done for it. */
export function isOver({ state, pauses }: Incident): boolean {
  return state === "closed" && !pauses.some(isInForce);
}

export function nameOf({ id, cause }: Incident): string {
  return `incident ${id}, ${cause.title}`;
}

export function eventOf(incident: Incident, type: string, severity: Severity, text: string, actor?: string): NewEvent {
  const message = `${nameOf(incident)}: ${text}`;
  return { type: `incident.${type}`, severity, message, check: incidentCheck(incident.id), actor };
}
