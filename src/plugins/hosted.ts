// One plugin in a coordinator: its calls never overlap, and its faults become events instead of exceptions.

import type { Clock } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import { oneLine } from "../base/text.ts";
import { formatDuration } from "../base/units.ts";
import { type Envelope, type MessageType, subtype } from "../contracts/envelope.ts";
import { EVENT } from "../contracts/events.ts";
import type { CpuMeter } from "./cpu-meter.ts";
import { Pace } from "./pace.ts";
import type { Plugin, PluginContext } from "./plugin.ts";
import { Repeats } from "./repeats.ts";

export interface HostServices {
  readonly clock: Clock;
  readonly log: Log;
  readonly meter: CpuMeter;
  publish<Payload>(type: MessageType<Payload>, payload: Payload): void;
}

const DEFAULT_DEADLINE_MS = 60_000;
// A plugin that fails on and off makes one pair of events in this time, not one each round.
const RECOVERY_MS = 60_000;
const REFUSALS_APART_MS = 3_600_000;
const REQUEST_REFUSED = subtype(EVENT, "plugin.request-refused");
const PLUGIN_FAILED = subtype(EVENT, "plugin.failed");
const PLUGIN_RECOVERED = subtype(EVENT, "plugin.recovered");

export class Hosted {
  readonly pace: Pace;
  readonly repeats = new Repeats();
  /** Used by its calls in this process. */
  cpuMicros = 0;
  frequentCalls = 0;
  /** Never rejects. */
  outstanding: Promise<void> | undefined;
  /** Why its latest call failed. */
  private lastFault: string | undefined;
  private startedAt = 0;
  private refusedAt = Number.NEGATIVE_INFINITY;
  /** When it last failed; undefined while it works. */
  private faultAt: number | undefined;

  constructor(
    readonly plugin: Plugin,
    readonly context: PluginContext,
    private readonly services: HostServices,
  ) {
    this.pace = new Pace(plugin);
  }

  get isOff(): boolean {
    return this.pace.tuning.enabled === false;
  }

  /** To follow its name. */
  get fault(): string | undefined {
    return this.lastFault === undefined ? this.plugin.fault?.() : `failed: ${this.lastFault}`;
  }

  get isPeriodic(): boolean {
    const { plugin } = this;
    if (plugin.kind === "effector") return false;
    return (plugin.kind === "sensor" ? plugin.sample : plugin.conclude) !== undefined;
  }

  /** `time` is the wall-clock time of this wake-up. */
  lookIfDue(time: number, roundMs: number, isRound: boolean): void {
    if (this.outstanding) this.noticeHang();
    else if (!this.isOff && this.isPeriodic && this.pace.takeTurn(time, roundMs, isRound))
      this.look(this.pace.maxAgeMs);
  }

  /** Has it sample or conclude, unless it is still at it. */
  look(maxAgeMs: number | undefined): void {
    if (this.outstanding) return;
    const { plugin, context } = this;
    this.startedAt = this.services.clock.monotonic();
    this.contain(() => {
      if (plugin.kind === "effector") return;
      const pending = plugin.kind === "sensor" ? plugin.sample?.(context, maxAgeMs) : plugin.conclude?.(context);
      if (!pending) return this.succeeded();
      this.outstanding = pending
        .then(
          () => this.succeeded(),
          (error: unknown) => this.failed(messageOf(error)),
        )
        .finally(() => {
          this.outstanding = undefined;
        });
    });
  }

  consume(envelope: Envelope): void {
    try {
      this.services.meter.chargeFrequent(this, () => this.plugin.consume?.(envelope, this.context));
      this.succeeded();
    } catch (error) {
      this.failed(messageOf(error));
    }
  }

  contain(work: () => void): void {
    try {
      this.services.meter.charge(this, work);
    } catch (error) {
      this.failed(messageOf(error));
    }
  }

  succeeded(): void {
    this.lastFault = undefined;
    if (this.faultAt === undefined || this.services.clock.monotonic() - this.faultAt < RECOVERY_MS) return;
    this.faultAt = undefined;
    const message = `${this.plugin.kind} ${this.plugin.name} works again`;
    this.services.publish(PLUGIN_RECOVERED, { severity: "info", message });
  }

  /** Something that it asked for was not done. That is no fault of its own calls. */
  refused(what: string): void {
    const now = this.services.clock.monotonic();
    if (now - this.refusedAt < REFUSALS_APART_MS) return;
    this.refusedAt = now;
    const message = oneLine(`${this.plugin.kind} ${this.plugin.name} ${what}`);
    this.services.publish(REQUEST_REFUSED, { severity: "warning", message });
  }

  private failed(cause: string): void {
    const known = this.faultAt !== undefined;
    this.faultAt = this.services.clock.monotonic();
    this.lastFault = oneLine(cause);
    if (known) return;
    const message = `${this.plugin.kind} ${this.plugin.name} failed: ${this.lastFault}`;
    this.services.log.warn(message);
    this.services.publish(PLUGIN_FAILED, { severity: "warning", message });
  }

  private noticeHang(): void {
    const limit = this.pace.deadlineMs ?? DEFAULT_DEADLINE_MS;
    const waited = this.services.clock.monotonic() - this.startedAt;
    if (waited > limit) this.failed(`no answer within ${formatDuration(limit)}`);
  }
}
