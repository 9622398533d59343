// The head's registry of MPI services. It answers from memory, and reads GOCDB in the background.

import { createHash } from "node:crypto";
import type { Clock, Timer } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import type { Log } from "../../base/log.ts";
import type { Store } from "../../store/store.ts";
import { nameOfGocdb, readGocdb } from "./gocdb.ts";
import { keepPast } from "./kept-downtimes.ts";
import { type RegistryConfig, servicesOf, typedDowntimes } from "./listing.ts";
import { type Downtime, outageAt, type Service, type ServiceName } from "./service.ts";
import type { GocdbSettings } from "./settings.ts";
import { type GocdbCopy, type KeptRegistry, loadKept, saveKept } from "./tables.ts";
import type { GocdbStanding } from "./view.ts";

export interface RegistryOptions {
  readonly store: Store;
  readonly clock: Clock;
  readonly log: Log;
}

const RETRY_MS = 300_000;

export class Registry {
  private config: RegistryConfig | undefined;
  private listed: readonly Service[] = [];
  private error: string | undefined;
  private reading: { readonly stop: AbortController; readonly done: Promise<void> } | undefined;
  private timer: Timer | undefined;
  private saving: Promise<void> = Promise.resolve();
  private readonly listeners: (() => void)[] = [];

  private constructor(
    private readonly options: RegistryOptions,
    private kept: KeptRegistry,
  ) {}

  /** Its store needs `registryMigrations`. It lists nothing until `follow`. */
  static async load(options: RegistryOptions): Promise<Registry> {
    return new Registry(options, await loadKept(options.store));
  }

  /** Takes the configuration at once, with GOCDB's last good copy. Settles once GOCDB has been tried; never rejects. */
  follow(config: RegistryConfig): Promise<void> {
    this.config = config;
    this.stopReading();
    const { gocdb } = config.settings;
    const stillAsked = gocdb !== undefined && this.kept.gocdb?.question === questionOf(gocdb);
    if (!stillAsked) this.error = undefined;
    this.join(config, stillAsked ? this.kept.gocdb : undefined);
    return this.refresh();
  }

  /** Reads GOCDB now, unless it is being read. */
  async refresh(): Promise<void> {
    const { config } = this;
    if (config?.settings.gocdb && !this.reading) {
      this.timer?.cancel();
      const stop = new AbortController();
      this.reading = { stop, done: this.read(config, config.settings.gocdb, stop.signal) };
    }
    await this.reading?.done;
    await this.saving;
  }

  services(): readonly Service[] {
    return this.listed;
  }

  /** Past, present and future, in the order of their starts. */
  downtimes(): readonly Downtime[] {
    return this.kept.downtimes;
  }

  /** The outage, scheduled or not, that a service is in at that time. */
  outageOf(service: ServiceName, time: number): Downtime | undefined {
    return outageAt(this.downtimes(), service, time);
  }

  /** Undefined where GOCDB is not used. */
  gocdb(): GocdbStanding | undefined {
    const settings = this.config?.settings.gocdb;
    const { readAt, warnings = [] } = this.kept.gocdb ?? {};
    return settings && { source: nameOfGocdb(settings), readAt, error: this.error, warnings };
  }

  /** Called after each change of the configuration, and each attempt to read GOCDB. */
  onChange(listener: () => void): void {
    this.listeners.push(listener);
  }

  async close(): Promise<void> {
    this.config = undefined;
    this.stopReading();
    await this.saving;
  }

  private stopReading(): void {
    this.timer?.cancel();
    this.reading?.stop.abort();
    this.reading = undefined;
  }

  private async read(config: RegistryConfig, settings: GocdbSettings, signal: AbortSignal): Promise<void> {
    const { clock, log } = this.options;
    let copy = this.kept.gocdb;
    let error: string | undefined;
    try {
      copy = { ...(await readGocdb(settings, clock, signal)), question: questionOf(settings), readAt: clock.now() };
    } catch (cause) {
      error = messageOf(cause);
    }
    if (signal.aborted) return;
    if (error !== undefined && error !== this.error) log.warn(`GOCDB cannot be read: ${error}`);
    this.error = error;
    this.reading = undefined;
    const delay = error === undefined ? settings.every : Math.min(settings.every, RETRY_MS);
    this.timer = clock.after(delay, () => void this.refresh());
    this.join(config, copy);
  }

  private join(config: RegistryConfig, gocdb: GocdbCopy | undefined): void {
    const { store, clock, log } = this.options;
    const current = [...typedDowntimes(config.settings), ...(gocdb?.downtimes ?? [])];
    const kept = { gocdb, downtimes: keepPast(this.kept.downtimes, current, clock.now()) };
    if (JSON.stringify(kept) !== JSON.stringify(this.kept)) {
      this.saving = saveKept(store, kept).catch((error) => log.error(`the registry is not saved: ${messageOf(error)}`));
    }
    this.kept = kept;
    this.listed = servicesOf(config, gocdb?.services ?? []);
    for (const listener of this.listeners) listener();
  }
}

function questionOf({ url, file, service_type, scope, only_production, only_monitored }: GocdbSettings): string {
  const asked = JSON.stringify([url, file, service_type, scope, only_production, only_monitored]);
  // The address may hold a password.
  return createHash("sha256").update(asked).digest("hex");
}
