// Starts each probe of each registered service when it is due, and ends the runs that are no longer wanted.

import { setMaxListeners } from "node:events";
import type { Clock, Timer } from "../../base/clock.ts";
import { InputError, messageOf } from "../../base/errors.ts";
import type { Log } from "../../base/log.ts";
import type { Owner } from "../../contracts/broker.ts";
import type { ScheduledProbe } from "../../contracts/probe-schedule.ts";
import { PROBES, type ProbeName, type ProbeResult } from "../../contracts/probes.ts";
import { keyOf, type Subject } from "../latest-results.ts";
import type { Recorder } from "../recorder.ts";
import { covers, type Downtime, type Service, serviceKey } from "../registry/service.ts";
import type { ProbeSettings } from "../settings.ts";
import type { JobRuns } from "./job-runs.ts";
import { unknownResult, unreachableResult } from "./outcomes.ts";
import { jobRequestOf, named, subjectOf } from "./subjects.ts";
import { isOn, type Turn, turnOf } from "./turn.ts";

export interface ScheduleOptions {
  readonly clock: Clock;
  readonly log: Log;
  readonly recorder: Recorder;
  readonly jobs: JobRuns;
  readonly registry: {
    services(): readonly Service[];
    downtimes(): readonly Downtime[];
    /** Undefined `readAt`: GOCDB has never been read, so services may be missing. */
    gocdb(): { readonly readAt?: number } | undefined;
  };
  settings(): ProbeSettings;
  ownerFor(service: Service): Owner;
  /** The env probe. It never rejects. */
  readEnv(service: Service, signal: AbortSignal): Promise<ProbeResult>;
}

interface Entry {
  readonly service: Service;
  readonly subject: Subject;
  readonly key: string;
  readonly turn: Turn;
}

/** A look at all services serves all that has happened within this time. */
const GATHER_MS = 250;
/** In case the wall clock is stepped. */
const LONGEST_REST_MS = 60_000;

export class Schedule {
  /** Readings under way, and job probes whose run is not yet in the store. */
  private readonly tasks = new Map<string, Promise<void>>();
  private readonly asked = new Set<string>();
  private readonly stop = new AbortController();
  private timer: Timer | undefined;
  private isWoken = false;
  /** On the monotonic clock. Until then only what an operator asks for starts. */
  private quietUntil: number | undefined;
  private configured: { readonly settings: ProbeSettings; readonly at: number } | undefined;

  constructor(private readonly options: ScheduleOptions) {
    // Each reading under way listens to it.
    setMaxListeners(0, this.stop.signal);
  }

  /** `settleMs` lets the nodes report and the sites be read, since a site that seems empty would fail. */
  start(settleMs: number): void {
    this.quietUntil = this.options.clock.monotonic() + settleMs;
    this.forgetUnregistered();
    this.options.recorder.restore();
    this.options.jobs.resume();
    this.look();
  }

  /** After a change of the configuration or the registry. */
  reconsider(): void {
    if (this.quietUntil === undefined) return;
    this.forgetUnregistered();
    this.wake();
  }

  /** After anything that may have made a probe due. */
  wake(): void {
    if (this.isWoken || this.quietUntil === undefined || this.stop.signal.aborted) return;
    this.isWoken = true;
    this.timer?.cancel();
    this.timer = this.options.clock.after(GATHER_MS, () => this.look());
  }

  /** Has them run now, whatever env says and in a downtime too. One that is running is not run twice. */
  ask(name: string, wanted?: readonly ProbeName[]): ScheduledProbe[] {
    const { registry, settings } = this.options;
    const probes = wanted ?? PROBES.filter((probe) => isOn(probe, settings()));
    const services = named(name, registry.services());
    if (probes.length === 0) throw new InputError("every probe is off; name the one to run");
    const subjects = services.flatMap((service) => probes.map((probe) => subjectOf(service, probe)));
    for (const subject of subjects) if (this.progressOf(subject) === undefined) this.asked.add(keyOf(subject));
    this.wake();
    const keys = new Set(subjects.map(keyOf));
    return this.list().filter((row) => keys.has(keyOf(row)));
  }

  /** The registered services, then those of which results have only been handed in. */
  list(): ScheduledProbe[] {
    const { recorder, clock } = this.options;
    const entries = this.entries();
    const keys = new Set(entries.map(({ key }) => key));
    const others = recorder.latest.current().filter((result) => !keys.has(keyOf(result)));
    const unregistered: Turn = { state: "unscheduled", why: "it is not in the registry" };
    const rows = [...entries, ...others.map((subject) => ({ subject, turn: unregistered }))];
    return rows.map(({ subject: { site, host, probe }, turn }) => {
      const subject = { site, host, probe };
      const result = recorder.latest.of(subject) ?? null;
      const expired = result !== null && Date.parse(result.validUntil) <= clock.now();
      return { ...subject, ...this.standingOf(subject, turn), result, expired };
    });
  }

  async close(): Promise<void> {
    this.stop.abort();
    this.timer?.cancel();
    await Promise.all(this.tasks.values());
    await this.options.jobs.close();
  }

  private standingOf(subject: Subject, turn: Turn): Pick<ScheduledProbe, "state" | "why" | "nextAt"> {
    const progress = this.progressOf(subject);
    if (progress !== undefined) return { state: "running", why: progress, nextAt: null };
    if (this.asked.has(keyOf(subject))) return { state: "running", why: "about to start", nextAt: null };
    const isLater = turn.state === "waiting" || turn.state === "downtime";
    return { state: turn.state, why: turn.why ?? "", nextAt: isLater ? new Date(turn.at).toISOString() : null };
  }

  private progressOf(subject: Subject): string | undefined {
    return this.options.jobs.progressOf(subject) ?? (this.tasks.has(keyOf(subject)) ? "" : undefined);
  }

  private entries(): Entry[] {
    const { registry, recorder, clock } = this.options;
    const [settings, now] = [this.options.settings(), clock.now()];
    if (this.configured?.settings !== settings) this.configured = { settings, at: now };
    const configuredAt = this.configured.at;
    const outages = registry.downtimes().filter(({ outage, start, end }) => outage && start <= now && now < end);
    return registry.services().flatMap((service) => {
      const outage = outages.find((downtime) => covers(downtime, service));
      const resultOf = (probe: ProbeName) => recorder.latest.of(subjectOf(service, probe));
      return PROBES.map((probe) => {
        const subject = subjectOf(service, probe);
        const turn = turnOf(probe, { service, settings, outage, now, configuredAt, resultOf });
        return { service, subject, key: keyOf(subject), turn };
      });
    });
  }

  private look(): void {
    const { clock, registry } = this.options;
    this.isWoken = false;
    const entries = this.entries();
    this.abandonUnwanted(entries);
    const quietMs = (this.quietUntil ?? 0) - clock.monotonic();
    this.startAsked(entries);
    if (quietMs <= 0) this.startDue(entries);
    if (this.isWoken || (entries.length === 0 && this.options.jobs.open().length === 0)) return;

    const now = clock.now();
    const moments = [...entries.map(({ turn }) => turn.at ?? 0), ...registry.downtimes().map(({ start }) => start)];
    const waits = [quietMs, ...moments.map((moment) => moment - now)].filter((ms) => ms > 0);
    const restMs = waits.reduce((least, ms) => Math.min(least, ms), LONGEST_REST_MS);
    this.timer = clock.after(Math.max(restMs, GATHER_MS), () => this.look());
  }

  private abandonUnwanted(entries: readonly Entry[]): void {
    const { jobs } = this.options;
    const turns = new Map(entries.map(({ key, turn }) => [key, turn.state]));
    for (const key of this.asked) if (!turns.has(key)) this.asked.delete(key);
    for (const flight of jobs.open()) {
      const state = turns.get(keyOf(flight.subject));
      const isPaused = !flight.isAsked && (state === "downtime" || state === "unscheduled");
      if (isPaused || (state === undefined && this.isRegistryKnown())) jobs.abandon(flight);
    }
  }

  /** Or a site would stay CRITICAL in its ad, with nothing left to clear it. What was handed in stands. */
  private forgetUnregistered(): void {
    const { recorder, registry, settings } = this.options;
    if (!this.isRegistryKnown()) return;
    const registered = new Set(registry.services().map(serviceKey));
    for (const result of recorder.latest.all()) {
      const isScheduled = registered.has(serviceKey(result)) && isOn(result.probe, settings());
      if (!isScheduled && result.recordedBy === undefined) recorder.forget(result, "it is no longer probed");
    }
  }

  private isRegistryKnown(): boolean {
    const gocdb = this.options.registry.gocdb();
    return gocdb === undefined || gocdb.readAt !== undefined;
  }

  /** A service's env comes first among its entries, and its job probes wait for the flavours that it gives. */
  private startAsked(entries: readonly Entry[]): void {
    for (const entry of entries.filter(({ key }) => this.asked.has(key))) {
      if (this.awaitsEnv(entry)) continue;
      this.asked.delete(entry.key);
      this.begin(entry, true);
    }
  }

  /** The longest overdue first. Each job probe has a limit of its own, so that days of `complex` hold up no `simple`. */
  private startDue(entries: readonly Entry[]): void {
    const { max_reads, max_jobs } = this.options.settings();
    const laneOf = ({ service, subject }: Entry): ProbeName => (service.unreachable ? "env" : subject.probe);
    const room = { env: max_reads, simple: max_jobs, complex: max_jobs };
    const due: Entry[] = [];
    for (const entry of entries) {
      if (this.progressOf(entry.subject) !== undefined) room[laneOf(entry)] -= 1;
      else if (entry.turn.state === "due" && !this.asked.has(entry.key)) due.push(entry);
    }
    for (const entry of due.sort((one, other) => (one.turn.at ?? 0) - (other.turn.at ?? 0))) {
      if (room[laneOf(entry)] <= 0 || this.awaitsEnv(entry)) continue;
      room[laneOf(entry)] -= 1;
      this.begin(entry, false);
    }
  }

  private awaitsEnv({ service, subject }: Entry): boolean {
    return subject.probe !== "env" && !service.unreachable && this.tasks.has(keyOf(subjectOf(service, "env")));
  }

  private begin(entry: Entry, isAsked: boolean): void {
    const { clock, log } = this.options;
    const task = this.run(entry, isAsked).catch((error: unknown) => {
      log.error(`the probe ${entry.subject.probe} of ${entry.subject.site} is put off: ${messageOf(error)}`);
      // It is still due, and a store that is full stays so for a while.
      this.quietUntil = clock.monotonic() + LONGEST_REST_MS;
    });
    this.tasks.set(entry.key, task);
    void task.then(() => {
      this.tasks.delete(entry.key);
      this.wake();
    });
  }

  private async run({ service, subject }: Entry, isAsked: boolean): Promise<void> {
    const { recorder, jobs, clock, settings, ownerFor, readEnv } = this.options;
    const { probe } = subject;
    if (probe === "env" && service.publication === undefined) {
      const why = `nothing says where ${service.site} is published; give its entry a host, ldap or ldif`;
      await recorder.record(unknownResult(subject, "unreadable", why, clock.now()));
    } else if (probe === "env") {
      const result = await readEnv(service, this.stop.signal);
      if (!this.stop.signal.aborted && this.isStillWanted(service, isAsked)) {
        await recorder.record({ ...result, ...subject });
      }
    } else if (service.unreachable !== undefined) {
      await recorder.record(unreachableResult(subject, service.unreachable, clock.now()));
    } else {
      const request = jobRequestOf(service, probe, settings(), recorder.latest.of(subjectOf(service, "env")));
      await jobs.start({ subject, owner: ownerFor(service), isAsked }, request).catch(async (error: unknown) => {
        if (!(error instanceof InputError)) throw error;
        await recorder.record(unknownResult(subject, "not-accepted", error.message, clock.now()));
      });
    }
  }

  /** A reading that a downtime has overtaken would blame the site for it. */
  private isStillWanted(service: Service, isAsked: boolean): boolean {
    const { registry, clock } = this.options;
    const [key, now] = [serviceKey(service), clock.now()];
    const isDown = (down: Downtime): boolean =>
      down.outage && down.start <= now && now < down.end && covers(down, service);
    return (
      registry.services().some((one) => serviceKey(one) === key) && (isAsked || !registry.downtimes().some(isDown))
    );
  }
}
