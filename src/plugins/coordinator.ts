// Hosts plugins: runs their rounds, routes their messages, and keeps one plugin's fault from the others.

import { randomBytes } from "node:crypto";
import { type Clock, onBoundaries, type Timer } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import { oneLine } from "../base/text.ts";
import { formatDuration } from "../base/units.ts";
import { type CreatorKind, type Envelope, isWithin, type MessageType, subtype } from "../contracts/envelope.ts";
import { EVENT } from "../contracts/events.ts";
import type { TypeRegistry } from "../contracts/registry.ts";
import type { Analyzer, Filter, Plugin, PluginContext } from "./plugin.ts";

export interface CoordinatorOptions {
  /** The sender of everything that is published here. */
  readonly sender: string;
  readonly clock: Clock;
  readonly log: Log;
  readonly types: TypeRegistry;
  /** Gets what passes the filters. All that one round produces at once comes in one call. */
  readonly send: (envelopes: readonly Envelope[]) => void;
}

interface Hosted {
  readonly plugin: Plugin;
  readonly context: PluginContext;
  lastStartedAt: number | undefined;
  outstanding: Promise<void> | undefined;
  /** When it last failed; undefined while it works. */
  faultAt: number | undefined;
}

const DEFAULT_DEADLINE_MS = 60_000;
// A rate needs two samples, and nobody should wait a whole round for the first.
const FIRST_RATES_MS = 1000;
// A plugin that fails on and off makes one pair of events in this time, not one each round.
const RECOVERY_MS = 60_000;
const PLUGIN_FAILED = subtype(EVENT, "plugin.failed");
const PLUGIN_RECOVERED = subtype(EVENT, "plugin.recovered");

export class Coordinator {
  readonly incarnation: string = randomBytes(8).toString("hex");
  private sequence = 0;
  private readonly hosted = new Map<string, Hosted>();
  private analyzers: (Hosted & { readonly plugin: Analyzer })[] = [];
  private filters: readonly Filter[] = [];
  private outgoing: Envelope[] = [];
  private timers: Timer[] = [];
  private intervalMs = 0;
  private roundTime: number | undefined;

  constructor(private readonly options: CoordinatorOptions) {}

  add(plugin: Plugin): void {
    if (this.hosted.has(plugin.name)) throw new Error(`there is already a plugin called ${plugin.name}`);
    for (const type of plugin.produces) this.options.types.register(type);
    const context: PluginContext = {
      publish: (type, payload) => {
        if (this.hosted.get(plugin.name) !== host) return;
        if (!declares(plugin, type)) throw new Error(`it publishes ${type.name}, which it does not declare`);
        this.publish(plugin.kind, type, payload);
      },
    };
    const host: Hosted = { plugin, context, lastStartedAt: undefined, outstanding: undefined, faultAt: undefined };
    this.hosted.set(plugin.name, host);
    this.analyzers = [...this.hosted.values()].filter(isAnalyzer);
    this.contain(host, () => plugin.start?.(context));
  }

  remove(name: string): void {
    const host = this.hosted.get(name);
    if (!host) return;
    this.hosted.delete(name);
    this.analyzers = this.analyzers.filter((analyzer) => analyzer !== host);
    this.contain(host, () => host.plugin.close?.());
  }

  setFilters(filters: readonly Filter[]): void {
    this.filters = filters;
  }

  /** Runs a round now, then one on each wall-clock boundary. Call it again to change the interval. */
  run(intervalMs: number): void {
    const { clock } = this.options;
    for (const timer of this.timers) timer.cancel();
    this.intervalMs = intervalMs;
    const startedAt = clock.monotonic();
    const onBoundary = (boundary: number): void => {
      const time = Math.abs(clock.now() - boundary) < intervalMs / 2 ? boundary : clock.now();
      // Two conclusions a moment apart would count as two rounds, and defeat debouncing.
      if (clock.monotonic() - startedAt < intervalMs / 2) this.together(time, () => this.sample());
      else this.round(time);
    };
    this.timers = [onBoundaries(clock, intervalMs, onBoundary)];
    if (intervalMs > 2 * FIRST_RATES_MS) {
      this.timers.push(clock.after(FIRST_RATES_MS, () => this.together(clock.now(), () => this.sample())));
    }
    this.round();
  }

  /** Samples every sensor that is due, then lets the analyzers conclude. It waits for none of them. */
  round(time = this.options.clock.now()): void {
    this.together(time, () => {
      this.sample();
      for (const host of this.analyzers) {
        if (host.plugin.conclude) this.call(host, undefined, () => host.plugin.conclude?.(host.context));
      }
    });
  }

  /** Has a sensor sample or an analyzer conclude, and waits for it. A failure is reported, not thrown. */
  async sampleNow(name: string): Promise<void> {
    const host = this.hosted.get(name);
    if (!host) throw new Error(`there is no plugin called ${name}`);
    const { plugin, context } = host;
    // A call that is under way may have read its values before they were asked for.
    if (host.outstanding) await host.outstanding;
    if (plugin.kind === "sensor") this.call(host, plugin.deadlineMs, () => plugin.sample?.(context));
    if (plugin.kind === "analyzer") this.call(host, undefined, () => plugin.conclude?.(context));
    await host.outstanding;
  }

  publish<Payload>(creator: CreatorKind, type: MessageType<Payload>, payload: Payload): void {
    const envelope: Envelope = {
      type: type.name,
      time: this.roundTime ?? this.options.clock.now(),
      sender: this.options.sender,
      creator,
      incarnation: this.incarnation,
      sequence: ++this.sequence,
      payload,
      replayed: false,
    };
    if (!type.local && this.passesFilters(envelope)) {
      if (this.outgoing.length === 0 && this.roundTime === undefined) queueMicrotask(() => this.flush());
      this.outgoing.push(envelope);
    }
    this.deliver(envelope);
  }

  /** Hands a message, from here or from the bus, to the analyzers that consume its type. */
  deliver(envelope: Envelope): void {
    for (const host of this.analyzers) {
      if (!host.plugin.consumes.some((type) => isWithin(envelope.type, type))) continue;
      if (this.contain(host, () => host.plugin.consume(envelope, host.context))) this.succeeded(host);
    }
  }

  /** Rejects if there is no such effector, the parameters do not fit, or it fails. */
  async perform(name: string, parameters: unknown, as: "request" | "step" = "request"): Promise<unknown> {
    const host = this.hosted.get(name);
    if (host?.plugin.kind !== "effector" || (host.plugin.stepOnly ?? false) !== (as === "step")) {
      throw new Error(
        as === "step" ? `no effector plugin called ${name} runs here` : `there is no effector called ${name}`,
      );
    }
    const parsed = host.plugin.parameters.safeParse(parameters);
    if (!parsed.success) throw new Error(`wrong parameters for ${name}: ${parsed.error.issues[0]?.message}`);
    return await host.plugin.perform(parsed.data, host.context);
  }

  close(): void {
    for (const timer of this.timers) timer.cancel();
    for (const name of [...this.hosted.keys()]) this.remove(name);
    this.flush();
  }

  /** Gives all that `work` publishes the same time, and sends it as one. */
  private together(time: number, work: () => void): void {
    this.roundTime = time;
    work();
    this.roundTime = undefined;
    this.flush();
  }

  private sample(): void {
    for (const host of this.hosted.values()) {
      const { plugin, context } = host;
      if (plugin.kind !== "sensor" || !plugin.sample || !this.isDue(host, plugin.everyMs)) continue;
      this.call(host, plugin.deadlineMs, () => plugin.sample?.(context));
    }
  }

  private isDue(host: Hosted, everyMs: number | undefined): boolean {
    if (everyMs === undefined || host.lastStartedAt === undefined) return true;
    // Half a round of slack, or a timer that fires a moment early would skip a whole round.
    return this.options.clock.monotonic() - host.lastStartedAt >= everyMs - this.intervalMs / 2;
  }

  private call(host: Hosted, deadlineMs: number | undefined, work: () => void | Promise<void>): void {
    const now = this.options.clock.monotonic();
    if (host.outstanding) {
      const limit = deadlineMs ?? DEFAULT_DEADLINE_MS;
      if (now - (host.lastStartedAt ?? now) > limit) this.failed(host, `no answer within ${formatDuration(limit)}`);
      return;
    }
    host.lastStartedAt = now;
    this.contain(host, () => {
      const pending = work();
      if (!pending) return this.succeeded(host);
      host.outstanding = pending
        .then(
          () => this.succeeded(host),
          (error: unknown) => this.failed(host, messageOf(error)),
        )
        .finally(() => {
          host.outstanding = undefined;
        });
    });
  }

  private contain(host: Hosted, work: () => void): boolean {
    try {
      work();
      return true;
    } catch (error) {
      this.failed(host, messageOf(error));
      return false;
    }
  }

  private failed(host: Hosted, cause: string): void {
    const known = host.faultAt !== undefined;
    host.faultAt = this.options.clock.monotonic();
    if (known) return;
    const message = `${host.plugin.kind} ${host.plugin.name} failed: ${oneLine(cause)}`;
    this.options.log.warn(message);
    this.publish("module", PLUGIN_FAILED, { severity: "warning", message });
  }

  private succeeded(host: Hosted): void {
    if (host.faultAt === undefined || this.options.clock.monotonic() - host.faultAt < RECOVERY_MS) return;
    host.faultAt = undefined;
    const message = `${host.plugin.kind} ${host.plugin.name} works again`;
    this.publish("module", PLUGIN_RECOVERED, { severity: "info", message });
  }

  private passesFilters(envelope: Envelope): boolean {
    for (const filter of this.filters) {
      try {
        if (filter(envelope) === "drop") return false;
      } catch (error) {
        this.options.log.warn(`a filter failed, and lets ${envelope.type} pass: ${messageOf(error)}`);
      }
    }
    return true;
  }

  private flush(): void {
    if (this.outgoing.length === 0) return;
    const envelopes = this.outgoing;
    this.outgoing = [];
    this.options.send(envelopes);
  }
}

function isAnalyzer(host: Hosted): host is Hosted & { readonly plugin: Analyzer } {
  return host.plugin.kind === "analyzer";
}

function declares(plugin: Plugin, type: MessageType): boolean {
  return plugin.produces.some(({ name, family }) => (family ? isWithin(type.name, name) : type.name === name));
}
