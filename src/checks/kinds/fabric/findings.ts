// What checks of several devices share: counting within a window, and one verdict for all that was found.

import type * as z from "zod";
import { duration } from "../../../base/config-values.ts";
import { formatDuration } from "../../../base/units.ts";
import type { NoReading } from "../../../sensors/node/fabric/slow-reading.ts";
import { critical, ok, unknown, type Verdict, warning } from "../../check-kind.ts";

export const USUAL_WINDOW_MS = 600_000;

export function windowKey(): z.ZodOptional<z.ZodType<number>> {
  return duration.refine((ms) => ms >= 1000 && ms <= 86_400_000, "expected from 1s to 1d").optional();
}

/** How much counters have grown lately. What a counter held when first seen, or lost in a reset, does not count. */
export class RecentGrowth {
  private readonly counters = new Map<string, { last: number; steps: { at: number; by: number }[] }>();

  constructor(readonly windowMs: number = USUAL_WINDOW_MS) {}

  note(name: string, value: number | undefined, at: number): number {
    const known = this.counters.get(name);
    const steps = known?.steps.filter((step) => at - step.at < this.windowMs) ?? [];
    if (value !== undefined && Number.isFinite(value)) {
      if (known !== undefined && value > known.last) steps.push({ at, by: value - known.last });
      this.counters.set(name, { last: value, steps });
    }
    return steps.reduce((sum, { by }) => sum + by, 0);
  }

  forget(): void {
    this.counters.clear();
  }
}

export interface CountLimit {
  /** What the check says; beyond it is critical. */
  readonly given: number | undefined;
  /** Beyond it is a warning, where none is given. */
  readonly usual: number;
  readonly windowMs: number;
}

/** `what` holds the count, as in "eth0 lost its link 5 times". */
export function beyond(count: number, { given, usual, windowMs }: CountLimit, what: string): Verdict[] {
  if (count <= (given ?? usual)) return [];
  const message = `${what} within ${formatDuration(windowMs)} (limit ${given ?? usual})`;
  return [given === undefined ? warning(message) : { ...critical(message), counted: message }];
}

const SHOWN = 3;

/** The gravest findings, or `otherwise` if there are none. */
export function gravest(findings: readonly Verdict[], otherwise: string): Verdict {
  for (const status of ["critical", "unknown", "warning"] as const) {
    const messages = findings.filter((finding) => finding.status === status).map(({ message }) => message);
    if (messages.length === 0) continue;
    const more = messages.length > SHOWN ? `; and ${messages.length - SHOWN} more` : "";
    const counted = findings.find((finding) => finding.counted !== undefined)?.counted;
    return { status, counted, message: messages.slice(0, SHOWN).join("; ") + more };
  }
  return ok(otherwise);
}

/** An optional check passes where it lacks a tool or a permission. */
export function withoutReading({ kind, cause }: NoReading, optional: boolean | undefined): Verdict {
  if (kind === "hung") return critical(cause);
  return kind === "not-asked" && optional ? ok(`not checked: ${cause}`) : unknown(cause);
}
