// Runs the plugins that are assigned to this machine, as far as its own rules allow, and says how each stands.

import { type Clock, onBoundaries, type Timer, withDeadline } from "../../base/clock.ts";
import { DroverError, messageOf } from "../../base/errors.ts";
import type { Log } from "../../base/log.ts";
import { oneLine } from "../../base/text.ts";
import { Turns } from "../../base/turns.ts";
import { subtype } from "../../contracts/envelope.ts";
import { EVENT } from "../../contracts/events.ts";
import { type Chunk, INSTALL_PLUGIN, REPORT_PLUGINS } from "../../contracts/plugin-requests.ts";
import {
  type Assignment,
  PLUGIN_STATUS,
  type PluginStatus,
  type Tuning,
  type VerdictSource,
} from "../../contracts/plugins.ts";
import type { Coordinator } from "../../plugins/coordinator.ts";
import { type Account, ExternalPlugin } from "../../plugins/external/external-plugin.ts";
import type { Effector } from "../../plugins/plugin.ts";
import { Shelf } from "./shelf.ts";

export interface HostSettings {
  readonly site: string;
  readonly intervalMs: number;
  readonly plugins: readonly Assignment[];
  readonly tuning: Readonly<Record<string, Tuning>>;
}

/** Where this machine keeps plugins, and as whom it runs them. */
export interface Permit {
  readonly dir: string;
  /** Undefined: as this process. */
  readonly account: Account | undefined;
}

export interface HostOptions {
  readonly node: string;
  readonly coordinator: Coordinator;
  readonly clock: Clock;
  readonly log: Log;
  /** Rejects with the reason if this machine runs no plugins. */
  permit(): Promise<Permit>;
  setSources(sources: readonly VerdictSource[]): void;
}

interface Place {
  readonly shelf: Shelf;
  readonly account: Account | undefined;
}

interface Idle {
  readonly state: PluginStatus["state"];
  readonly message?: string;
}

interface Slot {
  readonly assignment: Assignment;
  /** When this version was assigned or restarted, on the monotonic clock. */
  readonly since: number;
  readonly idle?: Idle;
  /** `identity` holds all that cannot change without a restart. */
  readonly running?: { readonly plugin: ExternalPlugin; readonly identity: string };
}

// One that is stuck in the kernel must not hold up the others for ever.
const STOP_MS = 10_000;
// Or each upgrade would make warnings of checks that are unknown for a moment.
const ARRIVAL_MS = 60_000;
// Its cause may pass: a directory of users that is not up yet, a disk that was full.
const REFUSAL_RETRY_MS = 60_000;
const RECOVERED = subtype(EVENT, "plugin.recovered");

export class PluginHost {
  private settings: HostSettings = { site: "", intervalMs: 0, plugins: [], tuning: {} };
  private readonly slots = new Map<string, Slot>();
  /** Those that had failed when they were stopped. Their successors know nothing of that, so its end is told here. */
  private readonly leftFailing = new Set<string>();
  private shelf: Shelf | undefined;
  private readonly turns = new Turns();
  private retry: Timer | undefined;
  private lastReport = "";
  private closed = false;

  constructor(private readonly options: HostOptions) {
    const own = { kind: "effector", produces: [] } as const;
    const install: Effector<Chunk> = { ...own, ...INSTALL_PLUGIN, perform: (chunk) => this.receive(chunk) };
    const report: Effector<null> = { ...own, ...REPORT_PLUGINS, perform: () => this.report() };
    options.coordinator.add(install);
    options.coordinator.add(report);
  }

  /** Without settings, only the machine's own rules have changed. Never rejects. */
  apply(settings = this.settings): Promise<void> {
    this.settings = settings;
    return this.turns
      .take(() => this.reconcile())
      .catch((error: unknown) => this.options.log.error(`the plugins are not as assigned: ${messageOf(error)}`));
  }

  /** Also what the head has been told before. */
  report(): void {
    this.lastReport = "";
    this.changed();
  }

  async close(): Promise<void> {
    this.closed = true;
    this.retry?.cancel();
    await this.turns.take(() => Promise.all([...this.slots.values()].map((slot) => this.stop(slot))));
  }

  private receive(chunk: Chunk): Promise<void> {
    return this.turns.take(async () => {
      const slot = this.slots.get(chunk.name);
      if (!this.shelf || slot?.assignment.hash !== chunk.hash || slot.idle?.state !== "missing") {
        throw new DroverError(`this node does not wait for that version of ${chunk.name}`);
      }
      try {
        this.shelf.receive(chunk);
      } catch (error) {
        this.set({ ...slot, idle: { state: "missing", message: messageOf(error) } });
        throw error;
      }
      if (chunk.last) await this.reconcile();
    });
  }

  private async reconcile(): Promise<void> {
    if (this.closed) return;
    const { plugins } = this.settings;
    const removed = [...this.slots].filter(([name]) => !plugins.some((assignment) => assignment.name === name));
    for (const [name] of removed) this.slots.delete(name);
    await Promise.all(removed.map(([, slot]) => this.stop(slot)));
    let prepared: Promise<Place> | undefined;
    const prepareOnce = (): Promise<Place> => (prepared ??= this.prepare());
    await Promise.all(plugins.map((assignment) => this.bringAbout(assignment, prepareOnce)));
    this.changed();
    this.planRetry();
    this.shelf?.prune(plugins);
  }

  private planRetry(): void {
    this.retry?.cancel();
    if (this.closed || ![...this.slots.values()].some(({ idle }) => idle?.state === "refused")) return;
    this.retry = onBoundaries(this.options.clock, REFUSAL_RETRY_MS, () => void this.apply());
  }

  private async prepare(): Promise<Place> {
    const { dir, account } = await this.options.permit();
    if (this.shelf?.dir !== dir) this.shelf = new Shelf(dir);
    return { shelf: this.shelf, account };
  }

  private async bringAbout(assignment: Assignment, prepare: () => Promise<Place>): Promise<void> {
    const { name, hash, generation, fault } = assignment;
    const before = this.slots.get(name);
    const tuning = Object.hasOwn(this.settings.tuning, name) ? this.settings.tuning[name] : undefined;
    const isSame = before?.assignment.hash === hash && before.assignment.generation === generation;
    const since = isSame ? before.since : this.options.clock.monotonic();
    const rest = (idle: Idle): Promise<void> => {
      this.set({ assignment, since, idle });
      return this.stop(before);
    };
    try {
      if (tuning?.enabled === false) return await rest({ state: "off" });
      const { shelf, account } = await prepare();
      if (fault !== undefined) return await rest({ state: "failing", message: fault });
      const identity = JSON.stringify([hash, generation, shelf.dir, account]);
      if (before?.running?.identity === identity) {
        this.set({ ...before, assignment });
        void before.running.plugin.configure(assignment.config, tuning ?? {});
        return;
      }
      const dir = shelf.find(assignment);
      await rest({ state: dir === undefined ? "missing" : "starting" });
      if (dir === undefined) return;

      const { node, coordinator, clock, log } = this.options;
      const plugin = new ExternalPlugin({
        ...assignment,
        address: { site: this.settings.site, node, plugin: name },
        tuning,
        dir,
        account,
        stateDir: shelf.stateDirOf(name, account?.uid),
        sdkDir: shelf.sdkDir(),
        clock,
        log,
        intervalMs: () => this.settings.intervalMs,
        onChange: () => this.changed(),
      });
      coordinator.add(plugin.plugin);
      this.set({ assignment, since, running: { plugin, identity } });
      // Its first round may be far off, and a canary is waited for. It tells of a failure itself.
      if (assignment.description.kind === "sensor") plugin.refresh().catch(() => {});
    } catch (error) {
      await rest({ state: "refused", message: messageOf(error) });
    }
  }

  private async stop(slot: Slot | undefined): Promise<void> {
    const plugin = slot?.running?.plugin;
    if (!plugin || plugin.status.state === "off") return;
    if (plugin.status.faults > 0) this.leftFailing.add(plugin.name);
    this.options.coordinator.remove(plugin.name);
    await withDeadline(this.options.clock, STOP_MS, plugin.close()).catch(() =>
      this.options.log.warn(`plugin ${plugin.name} has processes that do not end`),
    );
  }

  private set(slot: Slot): void {
    this.slots.set(slot.assignment.name, slot);
    this.changed();
  }

  private changed(): void {
    if (this.closed) return;
    const { coordinator, clock, setSources } = this.options;
    const slots = [...this.slots.values()];
    setSources(slots.map((slot) => sourceOf(slot, clock)));
    const plugins = slots.map(statusOf);
    if (JSON.stringify(plugins) === this.lastReport) return;
    this.lastReport = JSON.stringify(plugins);
    coordinator.publish("module", PLUGIN_STATUS, { plugins });

    for (const name of this.leftFailing) {
      const status = plugins.find((plugin) => plugin.name === name);
      const isGone = !status || status.state === "off";
      if (!isGone && !(status.proven && status.faults === 0)) continue;
      this.leftFailing.delete(name);
      const message = `plugin ${name} ${isGone ? "no longer runs here" : `works again, as version ${status.version}`}`;
      coordinator.publish("module", RECOVERED, { severity: "info", message });
    }
  }
}

function statusOf({ assignment: { name, version, hash, generation }, running, idle }: Slot): PluginStatus {
  const standing = running?.plugin.status ?? { state: "off", faults: 0, proven: false, ...idle };
  return { name, version, hash, generation, ...standing, message: standing.message && oneLine(standing.message, 800) };
}

/** How it stands now. Every change makes a new one. */
function sourceOf(slot: Slot, clock: Clock): VerdictSource {
  const { name, state, message, proven } = statusOf(slot);
  const plugin = slot.running?.plugin;
  const words = state === "missing" ? "has not arrived" : `is ${state}`;
  const idleFault = message === undefined ? words : `${words}: ${message}`;
  const isOnItsWay = ["missing", "starting", "running"].includes(state) && !proven && message === undefined;
  return {
    name,
    produces: slot.assignment.description.produces,
    fault: plugin ? plugin.fault : idleFault,
    get validMs() {
      return plugin?.validMs;
    },
    get isArriving() {
      return isOnItsWay && clock.monotonic() - slot.since < ARRIVAL_MS;
    },
    refresh: async () => await plugin?.refresh(),
  };
}
