// One plugin under a real coordinator and host. Simulated time stands still while the plugin works.

import { type Clock, systemClock } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import { VirtualClock } from "../../base/virtual-clock.ts";
import { type Envelope, HEAD } from "../../contracts/envelope.ts";
import type { CheckState } from "../../contracts/health.ts";
import type { EffectorCall, ParameterValues } from "../../contracts/plugin-protocol.ts";
import { checksOf, type VerdictSource } from "../../contracts/plugins.ts";
import { TypeRegistry } from "../../contracts/registry.ts";
import { Coordinator } from "../coordinator.ts";
import { ExternalPlugin } from "../external/external-plugin.ts";
import type { PluginFolder } from "../external/folder.ts";
import { DEFAULT_DEADLINE_MS } from "../external/limits.ts";
import type { Plugin, PluginContext } from "../plugin.ts";
import { Generators } from "./generators.ts";
import { Journal } from "./journal.ts";
import type { Scratch } from "./scratch.ts";

export const STAND_NODE = "n1";

export interface Setting {
  readonly plugin: PluginFolder & { readonly dir: string };
  readonly config: ParameterValues;
  readonly head: boolean;
  readonly intervalMs: number;
  readonly deadlineMs: number | undefined;
}

/** What debounces the plugin's checks. */
export interface StandChecks {
  readonly plugins: readonly Plugin[];
  setSources(sources: readonly VerdictSource[]): void;
  /** Gets all that the coordinator would send. */
  hear(envelope: Envelope): void;
  stateOf(id: string, node: string | undefined): CheckState | undefined;
}
export type ChecksFor = (stand: { clock: Clock; ids: string[]; head: boolean; intervalMs: number }) => StandChecks;

type Turn = (context: PluginContext) => void | Promise<void>;

const INJECTED = "stand";
// Far less than the input that may wait for a plugin.
const MESSAGES_AT_ONCE = 200;

export class Stand {
  readonly journal: Journal;
  readonly generators: Generators;
  readonly checks: StandChecks;
  /** Time stops passing at the plugin's first failure, since each further one may take a whole deadline. */
  stopsAtFailure = true;
  private readonly time = new VirtualClock();
  private readonly coordinator: Coordinator;
  private readonly external: ExternalPlugin;
  private calls = 0;
  private lastCall: ReturnType<Turn> = undefined;
  private sequence = 0;
  /** Messages that it may not have read yet. */
  private unread = 0;
  private faults = 0;

  constructor(
    private readonly setting: Setting,
    readonly scratch: Scratch,
    checksFor: ChecksFor,
  ) {
    const { plugin, head, intervalMs, deadlineMs } = setting;
    const node = head ? HEAD : STAND_NODE;
    const clock = this.clockThat((ms) => ms);
    this.journal = new Journal(clock);
    this.generators = new Generators(clock);
    // A check waits a moment for more verdicts. Here they have all come before any time passes.
    this.checks = checksFor({ clock: this.clockThat(() => 0), ids: checksOf(plugin.description), head, intervalMs });
    this.coordinator = new Coordinator({
      sender: node,
      clock,
      log: this.journal.log,
      types: new TypeRegistry(),
      send: (envelopes) => {
        for (const envelope of envelopes) this.checks.hear(envelope);
      },
    });
    this.external = new ExternalPlugin({
      ...plugin,
      address: { site: "test", node, plugin: plugin.name },
      config: this.expanded(setting.config),
      tuning: { deadlineMs },
      stateDir: scratch.stateDir,
      programsDir: scratch.path("bin"),
      clock,
      realClock: systemClock,
      log: this.journal.log,
      intervalMs: () => intervalMs,
      onChange: () => this.noticeChange(),
      onStderr: (line) => this.journal.log.info(line),
    });
  }

  /** The plugin joins a coordinator that is already running, at the end of a round, as a released one would. */
  async start(): Promise<void> {
    const { coordinator, time, external } = this;
    const { intervalMs } = this.setting;
    coordinator.run(intervalMs);
    await time.advance(2 * intervalMs - (time.now() % intervalMs));
    this.journal.begin();
    const generate = (): void => {
      for (const { type, node, payload } of this.generators.sample()) this.deliver(type, node, payload);
    };
    coordinator.add({ kind: "sensor", name: "@generators", produces: [], sample: generate });
    const consumes = [...external.produces, "event.plugin"];
    const consume = (envelope: Envelope): void => {
      if (envelope.incarnation !== INJECTED) this.journal.published(envelope);
    };
    coordinator.add({ kind: "analyzer", name: "@journal", consumes, produces: [], consume });
    for (const plugin of this.checks.plugins) coordinator.add({ ...plugin, name: `@${plugin.name}` });
    this.checks.setSources([external]);
    coordinator.add(this.watched(external.plugin));
    await this.catchUp();
  }

  get isHalted(): boolean {
    return this.stopsAtFailure && this.journal.recent.failures.length > 0;
  }

  async wait(ms: number): Promise<void> {
    const { intervalMs } = this.setting;
    for (let left = ms; left > 0 && !this.isHalted; left -= intervalMs) {
      await this.time.advance(Math.min(left, intervalMs));
    }
  }

  /** Lets time pass until the plugin has had its turn; for one that takes none, a round. */
  async sample(): Promise<void> {
    const { intervalMs, plugin } = this.setting;
    const { every = Infinity, periodic, kind } = plugin.description;
    const before = this.calls;
    do await this.wait(Math.min(intervalMs, every * 1000));
    while (periodic && kind !== "effector" && this.calls === before && !this.isHalted);
  }

  async send(type: string, sender: string, payload: unknown): Promise<void> {
    this.deliver(type, sender, payload);
    if (this.unread >= MESSAGES_AT_ONCE) await this.catchUp();
  }

  async perform(call: Omit<EffectorCall, "deadline">): Promise<void> {
    const { plugin, deadlineMs } = this.setting;
    const deadline = deadlineMs ? deadlineMs / 1000 : (plugin.description.deadline ?? DEFAULT_DEADLINE_MS / 1000);
    const before = this.faults;
    try {
      const result = await this.coordinator.perform(plugin.name, { ...call, deadline }, "step");
      this.journal.performed(typeof result === "string" ? result : "");
    } catch (error) {
      if (this.faults === before) this.journal.failed(messageOf(error));
    }
  }

  async configure(config: ParameterValues): Promise<void> {
    await this.external.configure(this.expanded(config));
  }

  signal(signal: NodeJS.Signals): void {
    this.external.signal(signal);
  }

  /** Until the plugin has dealt with all that came before, and the checks with what it has said. */
  async catchUp(): Promise<void> {
    await this.ping();
    await this.time.advance(0);
  }

  async close(): Promise<void> {
    this.coordinator.close();
    await this.external.close();
  }

  private deliver(type: string, sender: string, payload: unknown): void {
    const origin = { creator: "sensor", incarnation: INJECTED, sequence: ++this.sequence, replayed: false } as const;
    this.coordinator.deliver({ ...origin, type, time: this.time.now(), sender, payload });
  }

  private clockThat(delay: (ms: number) => number): Clock {
    const { time } = this;
    return {
      now: () => time.now(),
      monotonic: () => time.monotonic(),
      after: (ms, callback) =>
        time.after(delay(ms), () => {
          callback();
          time.holdFor(() => this.finishWork());
        }),
    };
  }

  private async finishWork(): Promise<void> {
    await this.lastCall;
    if (this.unread > 0 || this.external.fault !== undefined) await this.ping();
  }

  private async ping(): Promise<void> {
    this.unread = 0;
    // Why it does not answer is in its status.
    await this.external.settled().catch(() => {});
  }

  /** The same plugin, but the stand knows what it has been given to do. */
  private watched(plugin: Plugin): Plugin {
    const consume = (envelope: Envelope, context: PluginContext): void => {
      this.unread += 1;
      plugin.consume?.(envelope, context);
    };
    switch (plugin.kind) {
      case "sensor":
        return { ...plugin, consume, sample: plugin.sample && this.counted(plugin.sample) };
      case "analyzer":
        return { ...plugin, consume, conclude: plugin.conclude && this.counted(plugin.conclude) };
      case "effector":
        return { ...plugin, consume, urgent: true };
    }
  }

  private counted(call: Turn): Turn {
    return (context) => {
      this.calls += 1;
      // Its answer shows that it has read what came before.
      this.unread = 0;
      this.lastCall = call(context);
      return this.lastCall;
    };
  }

  private noticeChange(): void {
    const { faults, message = "" } = this.external.status;
    if (faults > this.faults) this.journal.failed(message);
    this.faults = faults;
    this.checks.setSources([this.external]);
  }

  private expanded(config: ParameterValues): ParameterValues {
    return Object.fromEntries(Object.entries(config).map(([name, value]) => [name, this.scratch.expand(value)]));
  }
}
