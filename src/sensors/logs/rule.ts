// What a log rule is. Nodes, the head and the importer all judge lines by the same ones.

import type { Severity } from "../../contracts/events.ts";

export const PASSING = 0;
export const HOUR = 3_600_000;
export const UNTIL_REBOOT = Number.POSITIVE_INFINITY;

/** The program of the kernel's own lines. */
export const KERNEL = "kernel";

/** What a matching line means. */
export interface Meaning {
  /** Stable: sites name it in `rules`, and it ends the type of the event. */
  readonly reason: string;
  readonly severity: Severity;
  /** How long the line counts against its node: PASSING, a duration, or UNTIL_REBOOT. */
  readonly lastsMs: number;
  /** How many such lines within that time make a fault. Default 1. */
  readonly count?: number;
  readonly summary?: string;
}

export interface BuiltInRule extends Meaning {
  /** Default: the kernel. */
  readonly program?: string;
  /** Anchored at the start of the message. */
  readonly pattern: RegExp;
}

export function describeLine({ summary, reason }: Meaning, text: string): string {
  return `${summary ?? reason}: ${text}`;
}
