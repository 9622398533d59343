// What notifications remember. A topic is what one message may be about: one check, on any number of nodes. Plain JSON.

import { SEVERITIES, type Severity } from "../contracts/events.ts";

/** One node's, or the site's, part in a topic: a lasting fault or a passing event. */
export interface Alert {
  /** Unique within its topic. */
  readonly key: string;
  /** Null for the site. */
  readonly node: string | null;
  readonly check: string | null;
  readonly type: string;
  readonly severity: Severity;
  readonly message: string;
  readonly since: number;
  /** How often a passing event came. Absent for a lasting fault. */
  readonly count?: number;
  /** What Drover last did about it. */
  readonly action?: { readonly type: string; readonly words: string };
  readonly ended?: { readonly at: number; readonly message: string };
  /** Counts the changes that are news although the type stays the same. */
  readonly revision?: number;
  /** Someone is on it, so nobody is reminded. */
  readonly acknowledged?: boolean;
  /** For a fault whose end a restart can hide: it is not repeated, and is forgotten at this time. */
  readonly lapsesAt?: number;
}

export interface Told {
  readonly key: string;
  readonly severity: Severity;
  /** The fault is news again when this changes. */
  readonly gist: string;
}

/** What one receiver knows of a topic. */
export interface Thread {
  readonly receiver: string;
  readonly told: readonly Told[];
  /** Passing events that it has yet to hear of. */
  readonly passing: readonly Alert[];
  /** Since when there has been news for it. */
  readonly waitingSince?: number;
  readonly sent?: { readonly at: number; readonly severity: Severity };
}

export interface Topic {
  /** For people: a check's id, or an event type. */
  readonly title: string;
  /** An ended one stays until all who were told of it have heard that too. */
  readonly faults: readonly Alert[];
  /** Passing events that have not yet been dealt out to the threads. */
  readonly passing: readonly Alert[];
  readonly threads: readonly Thread[];
}

export type Topics = ReadonlyMap<string, Topic>;

export interface NoticedAlert extends Alert {
  readonly state: "new" | "standing" | "recovered";
  /** The severity that this receiver was last told. */
  readonly was?: Severity;
}

/** One message for one receiver, before it is put in the receiver's form. */
export interface Notice {
  readonly receiver: string;
  readonly title: string;
  readonly time: number;
  readonly alerts: readonly NoticedAlert[];
}

export function isAtLeast(severity: Severity, least: Severity): boolean {
  return SEVERITIES.indexOf(severity) >= SEVERITIES.indexOf(least);
}

export function worstOf(alerts: readonly Alert[]): Severity {
  return SEVERITIES.findLast((level) => alerts.some(({ severity }) => severity === level)) ?? "info";
}
