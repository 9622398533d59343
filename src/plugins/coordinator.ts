// Hosts plugins: runs their rounds, routes their messages, and keeps one plugin's fault from the others.

import { randomBytes } from "node:crypto";
import { type Clock, onBoundaries, type Timer } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import { Memo } from "../base/memo.ts";
import { nearest } from "../base/text.ts";
import { type CreatorKind, type Envelope, isWithin, type MessageType } from "../contracts/envelope.ts";
import type { EffectorCall } from "../contracts/plugin-protocol.ts";
import { CONTROL_SAMPLE, type SampleRequest, type Tuning } from "../contracts/plugins.ts";
import { LONGEST_PACE_MS, METRIC } from "../contracts/readings.ts";
import type { TypeRegistry } from "../contracts/registry.ts";
import { CpuMeter } from "./cpu-meter.ts";
import { Hosted, type HostServices } from "./hosted.ts";
import type { Analyzer, Effector, Filter, Plugin, PluginContext } from "./plugin.ts";
import { SampleRequests } from "./sample-requests.ts";
import { WakeUps } from "./wake-ups.ts";

export interface CoordinatorOptions {
  /** The sender of everything that is published here. */
  readonly sender: string;
  readonly clock: Clock;
  readonly log: Log;
  readonly types: TypeRegistry;
  /** Gets what passes the filters. All that one round produces at once comes in one call. */
  readonly send: (envelopes: readonly Envelope[]) => void;
  /** Whether tuning and requests for samples reach a plugin. Default: they reach all. */
  readonly mayTune?: (plugin: Plugin) => boolean;
  /** Takes a plugin's request for a sample on another node. */
  readonly sampleElsewhere?: (node: string, request: SampleRequest, asker: string) => Promise<unknown>;
}

type HostedAnalyzer = Hosted & { readonly plugin: Analyzer };

// A rate needs two samples, and nobody should wait a whole round for the first.
const FIRST_RATES_MS = 1000;
// Readers give up on a reading after ten minutes, unless it says that its sensor is this slow or slower.
const SLOW_MS = 180_000;

export class Coordinator {
  readonly incarnation: string = randomBytes(8).toString("hex");
  private sequence = 0;
  private readonly hosted = new Map<string, Hosted>();
  private analyzers: HostedAnalyzer[] = [];
  private consumers: Hosted[] = [];
  private readonly consumersOf = new Memo((type) =>
    this.consumers.filter(({ plugin }) => plugin.consumes?.some((consumed) => isWithin(type, consumed))),
  );
  private filters: readonly Filter[] = [];
  private tuning = new Map<string, Tuning>();
  private outgoing: Envelope[] = [];
  private timers: Timer[] = [];
  private intervalMs = 0;
  private roundTime: number | undefined;
  private readonly services: HostServices;
  private readonly wakeUps: WakeUps;
  private readonly requests: SampleRequests;

  constructor(private readonly options: CoordinatorOptions) {
    const { clock, log } = options;
    this.services = { clock, log, meter: new CpuMeter(), publish: (type, body) => this.publish("module", type, body) };
    this.wakeUps = new WakeUps(clock, (boundary, everyMs) => this.betweenRounds(boundary, everyMs));
    this.requests = new SampleRequests({
      clock,
      pause: (ms) => this.wakeUps.pause(ms),
      hasten: (...spurt) => this.hasten(...spurt),
      sample: async (name) => {
        await this.sampleNow(name);
        const fault = this.hosted.get(name)?.fault;
        if (fault !== undefined) throw new Error(`${name} ${fault}`);
      },
    });
  }

  get roundMs(): number {
    return this.intervalMs;
  }

  add(plugin: Plugin): void {
    if (this.hosted.has(plugin.name)) throw new Error(`there is already a plugin called ${plugin.name}`);
    for (const type of plugin.produces) this.options.types.register(type);
    const context: PluginContext = {
      publish: (type, payload) => {
        if (this.hosted.get(plugin.name) !== host || host.isOff) return;
        if (!declares(plugin, type)) throw new Error(`it publishes ${type.name}, which it does not declare`);
        if (type.name === CONTROL_SAMPLE.name) this.takeControl(host, payload as SampleRequest);
        this.emit(plugin.kind, type, withPace(host, type, payload), host);
      },
    };
    const host = new Hosted(plugin, context, this.services);
    this.hosted.set(plugin.name, host);
    this.analyzers = [...this.hosted.values()].filter(isAnalyzer);
    if (plugin.consumes?.length) this.consumers = [...this.consumers, host];
    this.consumersOf.forget();
    this.tune(host);
    this.planWakeUps();
    host.contain(() => plugin.start?.(context));
  }

  remove(name: string): void {
    const host = this.hosted.get(name);
    if (!host) return;
    this.hosted.delete(name);
    this.analyzers = this.analyzers.filter((analyzer) => analyzer !== host);
    this.consumers = this.consumers.filter((consumer) => consumer !== host);
    this.consumersOf.forget();
    this.planWakeUps();
    host.contain(() => host.plugin.close?.());
  }

  setFilters(filters: readonly Filter[]): void {
    this.filters = filters;
  }

  /** By name. It also holds for plugins that are added later. */
  setTuning(tuning: Readonly<Record<string, Tuning>>): void {
    this.tuning = new Map(Object.entries(tuning));
    for (const host of this.hosted.values()) this.tune(host);
    this.planWakeUps();
  }

  /** Runs a round now, then one on each wall-clock boundary. Call it again to change the interval. */
  run(intervalMs: number): void {
    const { clock } = this.options;
    for (const timer of this.timers) timer.cancel();
    this.intervalMs = intervalMs;
    const startedAt = clock.monotonic();
    const onBoundary = (boundary: number): void => {
      const time = this.timeOf(boundary, intervalMs);
      // Two conclusions a moment apart would count as two rounds, and defeat debouncing.
      if (clock.monotonic() - startedAt < intervalMs / 2) this.wake(time, "sensors");
      else this.round(time);
    };
    this.timers = [onBoundaries(clock, intervalMs, onBoundary)];
    if (intervalMs > 2 * FIRST_RATES_MS) {
      this.timers.push(clock.after(FIRST_RATES_MS, () => this.wake(clock.now(), "sensors")));
    }
    this.planWakeUps();
    this.round();
  }

  /** Samples every sensor that is due, then lets the analyzers conclude. It waits for none of them. */
  round(time = this.options.clock.now()): void {
    this.wake(time, "round");
  }

  /** Has a sensor sample or an analyzer conclude, and waits for it. A failure is reported, not thrown. */
  async sampleNow(name: string): Promise<void> {
    const host = this.hosted.get(name);
    if (!host) throw new Error(`there is no plugin called ${name}`);
    if (host.isOff) throw new Error(`${name} is switched off`);
    // A call that is under way may have read its values before they were asked for.
    if (host.outstanding) await host.outstanding;
    host.repeats.forget();
    host.look(0);
    await host.outstanding;
  }

  /** Within the limits of such requests. Says what was done, or rejects with why not. */
  async requestSample(request: SampleRequest, asker: string): Promise<string> {
    this.sampled(request.sensor);
    return await this.requests.take(request, asker);
  }

  canSample(name: string): boolean {
    const host = this.hosted.get(name);
    return host?.isPeriodic === true && !host.isOff && this.mayTune(host);
  }

  /** Replaces what `asker` asked of that plugin before. Gives the pace that it then has. */
  hasten(name: string, asker: string, everyMs: number, forMs: number): number {
    const { pace } = this.sampled(name);
    pace.hasten(asker, everyMs, this.options.clock.monotonic() + forMs);
    this.planWakeUps();
    return pace.everyMs(this.intervalMs) ?? this.intervalMs;
  }

  /** The receiver may have lost what it knew, so the next message of each type is sent although it has not changed. */
  forgetWhatWasSent(): void {
    for (const { repeats } of this.hosted.values()) repeats.forget();
  }

  accounts(): { readonly plugin: Plugin; readonly inProcessMs: number }[] {
    return [...this.hosted.values()].map(({ plugin, cpuMicros }) => ({ plugin, inProcessMs: cpuMicros / 1000 }));
  }

  publish<Payload>(creator: CreatorKind, type: MessageType<Payload>, payload: Payload): void {
    this.emit(creator, type, payload, undefined);
  }

  /** Hands a message, from here or from the bus, to the plugins that consume its type, but not to its creator. */
  deliver(envelope: Envelope, creator?: Hosted): void {
    for (const host of this.consumersOf.of(envelope.type)) {
      if (host !== creator && !host.isOff) host.consume(envelope);
    }
  }

  /** Rejects if there is no such effector, the parameters do not fit, or it fails. A step brings its own deadline. */
  async perform(name: string, parameters: unknown, as: "request" | "step" = "request", withinMs = 0): Promise<unknown> {
    let host = this.effector(name, as);
    let given = parameters;
    if ((host.pace.tuning.urgent ?? host.plugin.urgent) === false) {
      const call = as === "step" ? (parameters as EffectorCall) : undefined;
      const waitedMs = await this.wakeUps.untilRound(this.intervalMs, call ? call.deadline * 1000 : withinMs);
      if (call) given = { ...call, deadline: call.deadline - waitedMs / 1000 };
      // It may have been replaced, removed or switched off meanwhile.
      host = this.effector(name, as);
    }
    const { plugin, context } = host;
    const parsed = plugin.parameters.safeParse(given);
    if (!parsed.success) throw new Error(`wrong parameters for ${name}: ${parsed.error.issues[0]?.message}`);
    return await this.services.meter.charge(host, () => plugin.perform(parsed.data, context));
  }

  close(): void {
    for (const timer of this.timers) timer.cancel();
    for (const name of [...this.hosted.keys()]) this.remove(name);
    this.wakeUps.close();
    this.flush();
  }

  private effector(name: string, as: "request" | "step"): Hosted & { readonly plugin: Effector } {
    const host = this.hosted.get(name);
    if (!host || !isEffector(host) || (host.plugin.stepOnly ?? false) !== (as === "step")) {
      throw new Error(
        as === "step" ? `no effector plugin called ${name} runs here` : `there is no effector called ${name}`,
      );
    }
    if (host.isOff) throw new Error(`${name} is switched off`);
    return host;
  }

  /** Throws unless that plugin may be sampled out of turn. */
  private sampled(name: string): Hosted {
    const host = this.hosted.get(name);
    if (!host) {
      const likely = nearest(name, this.hosted.keys());
      throw new Error(`no plugin called ${name} runs here${likely === undefined ? "" : `; did you mean "${likely}"?`}`);
    }
    if (this.canSample(name)) return host;
    if (host.isOff) throw new Error(`${name} is switched off`);
    const why = host.isPeriodic ? "its pace is fixed" : "it has no sample or conclude to call";
    throw new Error(`${name} cannot be sampled on request: ${why}`);
  }

  private mayTune({ plugin }: Hosted): boolean {
    return this.options.mayTune?.(plugin) ?? true;
  }

  private tune(host: Hosted): void {
    const tuning = this.tuning.get(host.plugin.name);
    host.pace.tune(tuning && this.mayTune(host) ? tuning : {});
    host.repeats.forget();
  }

  private takeControl(host: Hosted, request: SampleRequest): void {
    const { sender, sampleElsewhere = refuseElsewhere } = this.options;
    const { node = sender } = request;
    const asker = `plugin ${host.plugin.name}`;
    const taken = node === sender ? this.requestSample(request, asker) : sampleElsewhere(node, request, asker);
    taken.catch((error: unknown) =>
      host.refused(`asked in vain for ${request.sensor} on ${node}: ${messageOf(error)}`),
    );
  }

  private planWakeUps(): void {
    const paces = new Set<number>();
    for (const host of this.hosted.values()) {
      const everyMs = host.pace.everyMs(this.intervalMs) ?? this.intervalMs;
      if (everyMs < this.intervalMs && host.isPeriodic && !host.isOff) paces.add(everyMs);
    }
    this.wakeUps.keep(paces);
  }

  private betweenRounds(boundary: number, everyMs: number): void {
    if (boundary % this.intervalMs !== 0) this.wake(this.timeOf(boundary, everyMs), "between");
    this.planWakeUps();
  }

  /** The boundary, unless the timer was very late or the clock has been stepped. */
  private timeOf(boundary: number, everyMs: number): number {
    const now = this.options.clock.now();
    return Math.abs(now - boundary) < everyMs / 2 ? boundary : now;
  }

  /** Gives all that is published the same time, and sends it as one. */
  private wake(time: number, occasion: "round" | "sensors" | "between"): void {
    const { clock, meter } = this.services;
    const now = clock.monotonic();
    const isRound = occasion !== "between";
    this.roundTime = time;
    meter.beginRow();
    for (const host of this.hosted.values()) {
      host.pace.expire(now);
      if (host.plugin.kind === "sensor") host.lookIfDue(time, this.intervalMs, isRound);
    }
    if (occasion !== "sensors") for (const host of this.analyzers) host.lookIfDue(time, this.intervalMs, isRound);
    meter.endRow();
    this.roundTime = undefined;
    this.flush();
  }

  private emit(creator: CreatorKind, type: MessageType, payload: unknown, host: Hosted | undefined): void {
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
    const onChange = host?.pace.tuning.report === "on-change";
    if (!type.local && this.passesFilters(envelope) && (!onChange || host.repeats.isNews(envelope))) {
      if (this.outgoing.length === 0 && this.roundTime === undefined) queueMicrotask(() => this.flush());
      this.outgoing.push(envelope);
    }
    this.deliver(envelope, host);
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

function isAnalyzer(host: Hosted): host is HostedAnalyzer {
  return host.plugin.kind === "analyzer";
}

function isEffector(host: Hosted): host is Hosted & { readonly plugin: Effector } {
  return host.plugin.kind === "effector";
}

function declares(plugin: Plugin, type: MessageType): boolean {
  return plugin.produces.some(({ name, family }) => (family ? isWithin(type.name, name) : type.name === name));
}

function withPace({ pace }: Hosted, type: MessageType, payload: unknown): unknown {
  const everyMs = Math.min(pace.usualMs ?? 0, LONGEST_PACE_MS);
  return everyMs >= SLOW_MS && isWithin(type.name, METRIC.name) ? { ...(payload as object), everyMs } : payload;
}

async function refuseElsewhere(node: string): Promise<never> {
  throw new Error(`only a plugin on the head can ask ${node}`);
}
