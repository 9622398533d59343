// Measures the links to the head's peers, each test when it is due and one at a time.

import { sleep } from "../base/clock.ts";
import { InputError, messageOf } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import { nearest, oneLine } from "../base/text.ts";
import { subtype } from "../contracts/envelope.ts";
import { FINDINGS } from "../contracts/findings.ts";
import type { Link, Measurement } from "../contracts/links.ts";
import { METRIC } from "../contracts/readings.ts";
import type { PluginContext, Sensor } from "../plugins/plugin.ts";
import type { Store } from "../store/store.ts";
import { type LinkHistory, loadHistories, saveHistory } from "./link-history.ts";
import { FINDING_PREFIX, LinkWatch, type Surroundings, targetOf } from "./link-watch.ts";
import type { Peer } from "./peers.ts";
import type { TestSlot } from "./test-slot.ts";
import { TESTS, type Test } from "./timetable.ts";

export interface MonitorOptions extends Surroundings {
  readonly store: Store;
  readonly log: Log;
  readonly slot: TestSlot;
  site(): string;
  intervalMs(): number;
}

const LINK_READINGS = subtype(METRIC, "link");
const LONGEST_DELAY_MS = 5000;

export class NetworkMonitor {
  private watches: readonly LinkWatch[] = [];
  private context: PluginContext | undefined;
  private isWorking = false;
  private hasNews = false;

  private constructor(
    private readonly options: MonitorOptions,
    private readonly histories: Map<string, LinkHistory>,
  ) {}

  static async load(options: MonitorOptions): Promise<NetworkMonitor> {
    return new NetworkMonitor(options, await loadHistories(options.store));
  }

  /** The plugin that measures these peers, once it is hosted. None if there is nothing to measure or to withdraw. */
  sensorFor(peers: readonly Peer[]): Sensor[] {
    if (peers.length === 0 && this.watches.length === 0 && this.findings().length === 0) return [];
    const sensor: Sensor = {
      kind: "sensor",
      name: "links",
      produces: [FINDINGS, LINK_READINGS],
      start: (context) => {
        this.context = context;
        this.watches = peers.map((peer) => this.watchOf(peer));
      },
      close: () => {
        this.context = undefined;
      },
      sample: (context) => {
        this.withdrawStrays(context);
        this.publishReadings(context);
        void this.work();
      },
    };
    return [sensor];
  }

  links(): Link[] {
    return this.watches.map((watch) => watch.link(this.options.site()));
  }

  /** Runs each test that is on, out of turn. The results count like any others. */
  async measure(peer: string): Promise<Measurement> {
    const watch = this.named(peer);
    const problems: string[] = [];
    for (const test of TESTS) {
      const problem = watch.canRun(test) ? await this.run(watch, test) : undefined;
      if (problem !== undefined) problems.push(problem);
    }
    return { link: watch.link(this.options.site()), problems };
  }

  async relearn(peer: string, actor: string): Promise<Link> {
    const watch = this.named(peer);
    watch.relearn();
    await this.save(watch);
    const message = `${actor} had what is usual for the link to ${watch.peer.name} learned anew`;
    this.options.events.record({ type: "operator.relearn", severity: "info", actor, message });
    return watch.link(this.options.site());
  }

  private named(typed: string): LinkWatch {
    const watch = this.watches.find(({ peer }) => peer.name.toLowerCase() === typed.toLowerCase());
    if (watch) return watch;
    const names = this.watches.map(({ peer }) => peer.name);
    const likely = nearest(typed, names);
    throw new InputError(`${oneLine(typed)} is not a peer of this head${likely ? `; did you mean ${likely}?` : ""}`);
  }

  private watchOf(peer: Peer): LinkWatch {
    const kept = this.watches.find((old) => old.peer.name === peer.name && targetOf(old.peer) === targetOf(peer));
    kept?.reconfigure(peer);
    return (
      kept ??
      new LinkWatch(peer, this.histories.get(peer.name), this.options, (findings) =>
        this.context?.publish(FINDINGS, findings),
      )
    );
  }

  private async work(): Promise<void> {
    if (this.isWorking || !this.mostOverdue()) return;
    this.isWorking = true;
    // All heads begin their rounds together, and would find each other busy.
    await sleep(this.options.clock, Math.random() * Math.min(this.options.intervalMs() / 2, LONGEST_DELAY_MS));
    const done = new Set<string>();
    for (let next = this.mostOverdue(); next && this.context; next = this.mostOverdue()) {
      // What falls due again waits for the next round, which leaves room for the peers' tests.
      const key = `${next.watch.peer.name} ${next.test}`;
      if (done.has(key)) break;
      done.add(key);
      await this.run(next.watch, next.test);
    }
    this.isWorking = false;
  }

  private mostOverdue(): { watch: LinkWatch; test: Test } | undefined {
    // Half a round of slack, or a test that is due a moment after this round would wait for the next.
    let earliest = this.options.clock.monotonic() + this.options.intervalMs() / 2;
    let found: { watch: LinkWatch; test: Test } | undefined;
    for (const test of TESTS) {
      for (const watch of this.watches) {
        const dueAt = watch.dueAt(test);
        if (dueAt >= earliest) continue;
        earliest = dueAt;
        found = { watch, test };
      }
    }
    return found;
  }

  private async run(watch: LinkWatch, test: Test): Promise<string | undefined> {
    const problem = await this.options.slot.take(() => watch.run(test));
    this.hasNews = true;
    if (problem === undefined) await this.save(watch);
    else this.options.log.debug(`no ${test} for ${watch.peer.name}: ${problem}`);
    return problem;
  }

  /** Measuring goes on when the store is full. */
  private async save({ peer, history }: LinkWatch): Promise<void> {
    this.histories.set(peer.name, history);
    await saveHistory(this.options.store, peer.name, history).catch((error: unknown) =>
      this.options.log.warn(`the history of the link to ${peer.name} could not be stored: ${messageOf(error)}`),
    );
  }

  private publishReadings(context: PluginContext): void {
    if (!this.hasNews) return;
    this.hasNews = false;
    const instances = Object.fromEntries(this.watches.map((watch) => [watch.peer.name, watch.readings()]));
    context.publish(LINK_READINGS, { instances, everyMs: this.options.settings().every });
  }

  private findings(): string[] {
    return this.options.standing().flatMap(({ id }) => (id.startsWith(FINDING_PREFIX) ? id : []));
  }

  private withdrawStrays(context: PluginContext): void {
    const wanted = new Set(this.watches.flatMap((watch) => watch.findingIds()));
    for (const id of this.findings().filter((found) => !wanted.has(found))) {
      const results = [{ id, status: "ok", message: "it is no longer measured" } as const];
      context.publish(FINDINGS, { results, validMs: 1, clearAfter: 1 });
    }
  }
}
