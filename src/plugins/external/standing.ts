// How a plugin has fared: its state, whether its checks count, and whether it gets another start.

import type { Clock } from "../../base/clock.ts";
import { oneLine } from "../../base/text.ts";
import type { Occurrence } from "../../contracts/events.ts";
import type { PluginStatus } from "../../contracts/plugins.ts";
import { BACK_OFF_MS, FORGIVEN_AFTER_MS } from "./limits.ts";

export type RunningStatus = Pick<PluginStatus, "state" | "message" | "faults" | "proven">;

export interface StandingListener {
  changed(): void;
  event(type: "failed" | "recovered" | "disabled", occurrence: Occurrence): void;
}

// A plugin that fails on and off makes one pair of events in this time, not one each round.
const RECOVERY_MS = 60_000;
// It must fit in a check's message, after the plugin's name.
const MAX_MESSAGE_LENGTH = 800;

export class Standing {
  status: RunningStatus = { state: "starting", message: undefined, faults: 0, proven: false };
  private breakdowns = 0;
  private provenAt: number | undefined;
  /** Undefined once it has been said to work again. */
  private failedAt: number | undefined;

  constructor(
    private readonly name: string,
    private readonly clock: Clock,
    private readonly listener: StandingListener,
  ) {}

  get fault(): string | undefined {
    const { state, message } = this.status;
    if (state === "running") return undefined;
    if (state === "disabled") return `is disabled: ${message}`;
    return state === "failing" ? `is failing: ${message}` : `is ${state}`;
  }

  /** After a breakdown it stays `failing` until it has done some work. */
  initialised(): void {
    if (this.status.state === "starting") this.set({ state: "running" });
  }

  worked(): void {
    const now = this.clock.monotonic();
    this.provenAt ??= now;
    if (now - this.provenAt >= FORGIVEN_AFTER_MS) this.breakdowns = 0;
    if (this.status.state !== "running" || !this.status.proven) this.set({ state: "running", proven: true });
    if (this.failedAt === undefined || now - this.failedAt < RECOVERY_MS) return;
    this.failedAt = undefined;
    this.listener.event("recovered", { severity: "info", message: `plugin ${this.name} works again` });
  }

  /** A repair that fails is the ladder's to tell of. The plugin goes on. */
  stepFailed(error: string): void {
    this.set({ faults: this.status.faults + 1, message: oneLine(`a step failed: ${error}`, MAX_MESSAGE_LENGTH) });
  }

  failed(cause: string, proven = this.status.proven): void {
    const message = oneLine(cause, MAX_MESSAGE_LENGTH);
    const known = this.failedAt !== undefined;
    this.failedAt = this.clock.monotonic();
    this.set({ state: "failing", message, faults: this.status.faults + 1, proven });
    if (!known)
      this.listener.event("failed", { severity: "warning", message: `plugin ${this.name} failed: ${message}` });
  }

  /** Gives the wait before its next start, or undefined if it is now disabled. */
  brokeDown(cause: string): number | undefined {
    this.provenAt = undefined;
    const waitMs = BACK_OFF_MS[this.breakdowns++];
    if (waitMs !== undefined) {
      this.failed(`it ${cause}`, false);
      return waitMs;
    }
    const message = oneLine(`it broke down ${this.breakdowns} times; the last time it ${cause}`, MAX_MESSAGE_LENGTH);
    this.set({ state: "disabled", message, faults: this.status.faults + 1, proven: false });
    this.listener.event("disabled", { severity: "warning", message: `plugin ${this.name} is disabled: ${message}` });
    return undefined;
  }

  startAfresh(): void {
    this.breakdowns = 0;
    this.provenAt = undefined;
    this.set({ state: "starting", message: undefined, proven: false });
  }

  closed(): void {
    this.status = { ...this.status, state: "off" };
  }

  private set(change: Partial<RunningStatus>): void {
    this.status = { ...this.status, ...change };
    this.listener.changed();
  }
}
