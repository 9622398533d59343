// What a trial has shown: the promises that were broken, and how often each thing was seen to happen.

import type { Clock } from "../../base/clock.ts";

export type Rule =
  | "budget"
  | "foreign-drain"
  | "healthy-reboot"
  | "unverified"
  | "rate"
  | "pause"
  | "running-job"
  | "return"
  | "head-error";

export interface Violation {
  readonly rule: Rule;
  readonly atMs: number;
  readonly message: string;
}

export class Findings {
  readonly violations: Violation[] = [];
  readonly counts: Record<string, number> = {};

  constructor(private readonly clock: Clock) {}

  violate(rule: Rule, message: string): void {
    this.violations.push({ rule, atMs: this.clock.monotonic(), message });
  }

  count(what: string): void {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
  }
}
