// The work that nodes are doing for their plans, and the outcomes that no decision has taken yet.

import type { Clock } from "../base/clock.ts";
import type { Outcome } from "./outcome.ts";
import type { Action, Plan } from "./plan.ts";

const VERIFICATION_VALID_MS = 30_000;
const TOO_OLD: Outcome = { ok: false, cause: "the verification is too old to act on" };

export class WorkInFlight {
  private readonly running = new Map<string, AbortController>();
  private readonly known = new Map<string, { readonly outcome: Outcome; readonly validUntil: number }>();

  constructor(
    private readonly clock: Clock,
    private readonly finished: () => void,
  ) {}

  begin(node: string, action: Action, work: (signal: AbortSignal) => Promise<Outcome>): void {
    const controller = new AbortController();
    this.running.set(node, controller);
    void work(controller.signal).then((outcome) => {
      if (controller.signal.aborted) return;
      this.running.delete(node);
      this.report(node, action, outcome);
      this.finished();
    });
  }

  report(node: string, action: Action, outcome: Outcome): void {
    const validUntil = action.kind === "verify" ? this.clock.monotonic() + VERIFICATION_VALID_MS : Infinity;
    this.known.set(node, { outcome, validUntil });
  }

  outcomes(): Map<string, Outcome> {
    const now = this.clock.monotonic();
    return new Map(
      [...this.known].map(([node, { outcome, validUntil }]) => [node, now > validUntil ? TOO_OLD : outcome]),
    );
  }

  forgetOutcome(node: string): void {
    this.known.delete(node);
  }

  /** Once a plan has moved on, as when a person steps in, what was begun for it is dropped. */
  follow(node: string, before: Plan, after: Plan): void {
    if (activityOf(before) === activityOf(after)) return;
    this.running.get(node)?.abort();
    this.running.delete(node);
    this.known.delete(node);
  }

  abortAll(): void {
    for (const controller of this.running.values()) controller.abort();
    this.running.clear();
  }
}

function activityOf(plan: Plan): string {
  return plan.phase === "testing" ? `testing ${plan.stage}` : plan.phase;
}
