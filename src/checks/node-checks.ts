// A node's sensors and checks as plugins: each round the checks are run and debounced, and their states reported.

import type { Clock } from "../base/clock.ts";
import { shortHostname } from "../base/home.ts";
import { carries, subtype } from "../contracts/envelope.ts";
import { EVENT } from "../contracts/events.ts";
import { type CheckResult, type CheckState, HEALTH_REPORT } from "../contracts/health.ts";
import { CHECK_RESULT } from "../contracts/plugins.ts";
import { METRIC } from "../contracts/readings.ts";
import type { Analyzer, Plugin, PluginContext } from "../plugins/plugin.ts";
import { changeEvent } from "./change-event.ts";
import { CheckRunner } from "./check-runner.ts";
import type { CommandPolicy } from "./command-policy.ts";
import { type DebounceState, debounce } from "./debounce.ts";
import type { CheckDefinition } from "./definitions.ts";
import { type CheckOptions, type ReadingMarks, SensedNode } from "./sensed-node.ts";
import type { RunningChecks } from "./step-site.ts";

interface ActiveCheck {
  readonly runner: CheckRunner;
  /** Equal for definitions that were typed alike. */
  readonly fingerprint: string;
  /** What is reported until it has a result. */
  readonly waiting: CheckState;
  state: DebounceState | undefined;
  /** The readings behind its latest result. */
  counted?: ReadingMarks;
  dueAt: number;
  /** Until then it runs in each round, unless it is ok. */
  hurriedUntil: number;
  woken: boolean;
}

// Rounds are timed to a few milliseconds; one that comes early must not put a check off by a whole round.
const EARLY_MS = 100;
const WAKE_DELAY_MS = 20;

export class NodeChecks implements RunningChecks {
  /** The sensors, then the analyzer `health`. */
  readonly plugins: Plugin[];
  readonly node: SensedNode;
  private readonly clock: Clock;
  private checks: ActiveCheck[] = [];
  private settingsVersion = "";
  private context: PluginContext | undefined;

  constructor(options: CheckOptions) {
    this.node = new SensedNode(options);
    this.clock = options.clock;
    const health: Analyzer = {
      kind: "analyzer",
      name: "health",
      consumes: [METRIC.name, CHECK_RESULT.name],
      produces: [HEALTH_REPORT, subtype(EVENT, "check")],
      start: (context) => {
        this.context = context;
      },
      consume: (envelope) => {
        if (carries(envelope, CHECK_RESULT)) {
          const { status, message } = envelope.payload;
          this.node.verdicts.take(envelope.type.slice(CHECK_RESULT.name.length + 1), { status, message });
        }
        if (!carries(envelope, METRIC) || envelope.replayed || envelope.payload.node !== undefined) return;
        this.node.readings.record(envelope.type, envelope.payload);
      },
      conclude: (context) => this.conclude(context),
      close: () => {
        for (const { runner } of this.checks.splice(0)) runner.close();
        this.node.machine.close();
      },
    };
    this.plugins = [...this.node.sensors, health];
  }

  /** Takes effect with the next round. A check whose definition is unchanged keeps its state. */
  configure(definitions: readonly CheckDefinition[], settingsVersion: string): void {
    const earlier = new Map(this.checks.map((check) => [check.fingerprint, check]));
    this.checks = definitions.map((definition) => {
      const fingerprint = JSON.stringify(Object.entries(definition.source).sort());
      return earlier.get(fingerprint) ?? this.activate(definition, fingerprint);
    });
    for (const check of earlier.values()) {
      if (!this.checks.includes(check)) check.runner.close();
    }
    this.settingsVersion = settingsVersion;
    this.node.watchFor(definitions);
  }

  /**
   * New results of every check, the slow ones and those not yet due too. They do not count towards debouncing, but a
   * check whose status they contradict is due in the next round, so that the status does not lag by its `every`.
   */
  async runAll(): Promise<CheckResult[]> {
    const checks = this.checks;
    const results = await this.freshResults(checks);
    for (const [index, check] of checks.entries()) {
      if (check.state && results[index]?.status !== check.state.check.status) check.dueAt = 0;
    }
    return results;
  }

  /** Like `runAll`, but the results count as a round. */
  async runAsRound(): Promise<CheckResult[]> {
    const checks = this.checks;
    const results = await this.freshResults(checks);
    for (const [index, check] of checks.entries()) {
      const result = results[index];
      if (result && this.context && this.checks.includes(check)) this.accept(check, result, this.context);
    }
    this.reportNow();
    return results;
  }

  /** Has the checks that remember faults forget them. Gives the ids of those that were not ok. */
  clear(): string[] {
    const cleared = this.checks.filter(({ runner, state }) => state?.check.status !== "ok" && runner.remembersFaults);
    for (const check of cleared) {
      check.runner.clear();
      this.judgeSoon(check);
    }
    return cleared.map(({ runner }) => runner.definition.id);
  }

  runners(): CheckRunner[] {
    return this.checks.map(({ runner }) => runner);
  }

  hurry(runner: CheckRunner, forMs: number): void {
    const check = this.checks.find((one) => one.runner === runner);
    if (check === undefined) return;
    check.hurriedUntil = this.clock.monotonic() + forMs;
    void this.node.sampleFor([runner.definition]).then(() => this.judgeSoon(check));
  }

  /** Repeats the states without running anything. */
  reportNow(): void {
    if (this.context) this.report(this.context);
  }

  setCommandPolicy(policy: CommandPolicy): void {
    this.node.commands = policy;
  }

  private async freshResults(checks: readonly ActiveCheck[]): Promise<CheckResult[]> {
    await this.node.sampleFor(checks.map(({ runner }) => runner.definition));
    return Promise.all(checks.map(({ runner }) => runner.runFresh()));
  }

  private activate(definition: CheckDefinition, fingerprint: string): ActiveCheck {
    const waiting: CheckState = {
      id: definition.id,
      status: "unknown",
      latest: "unknown",
      message: "has no result yet",
      since: this.clock.now(),
      settled: false,
    };
    const runner = new CheckRunner(definition, this.node, () => this.judgeSoon(check));
    const check: ActiveCheck = {
      runner,
      fingerprint,
      waiting,
      state: undefined,
      dueAt: 0,
      hurriedUntil: 0,
      woken: false,
    };
    return check;
  }

  /** Many calls in a row make one run. */
  private judgeSoon(check: ActiveCheck): void {
    if (check.woken) return;
    check.woken = true;
    this.clock.after(WAKE_DELAY_MS, async () => {
      check.woken = false;
      if (!this.checks.includes(check)) return;
      const result = await check.runner.runFresh();
      if (this.context) this.acceptLate(check, result, this.context);
    });
  }

  private conclude(context: PluginContext): void {
    const monotonic = this.clock.monotonic();
    const wall = this.clock.now() + EARLY_MS;
    this.node.beginRound();
    for (const check of this.checks) {
      const hurried = monotonic < check.hurriedUntil && check.state?.check.status !== "ok";
      if (check.runner.busy || (monotonic < check.dueAt && !hurried)) continue;
      const { pluginCheck } = check.runner.definition.logic;
      if (pluginCheck !== undefined && (check.woken || !this.node.verdicts.isDueThisRound(pluginCheck))) continue;
      const { definition } = check.runner;
      if (this.node.wouldRecount(definition, check.counted)) {
        if (hurried) void this.node.sampleFor([definition]).then(() => this.judgeSoon(check));
        continue;
      }
      // On wall-clock multiples like the sensors, whose readings it may share, and like the same check on other nodes.
      const { everyMs = 0 } = definition;
      check.dueAt = everyMs > 0 ? monotonic + everyMs - (wall % everyMs) : 0;
      const result = check.runner.run();
      if (result instanceof Promise) void result.then((late) => this.acceptLate(check, late, context));
      else this.accept(check, result, context);
    }
    this.report(context);
  }

  private acceptLate(check: ActiveCheck, result: CheckResult, context: PluginContext): void {
    if (!this.checks.includes(check)) return;
    const before = check.state?.check ?? check.waiting;
    const { status, latest, settled } = this.accept(check, result, context);
    if (status !== before.status || latest !== before.latest || settled !== before.settled) this.report(context);
  }

  private accept(check: ActiveCheck, result: CheckResult, context: PluginContext): CheckState {
    const before = check.state?.check.status ?? "ok";
    const now = { monotonic: this.clock.monotonic(), wall: this.clock.now() };
    check.counted = this.node.marksOf(check.runner.definition);
    check.state = debounce(check.state, result, check.runner.definition.debounce, now);
    if (check.state.check.status !== before) {
      const { type, ...occurrence } = changeEvent(check.state.check);
      context.publish(subtype(EVENT, type), occurrence);
    }
    return check.state.check;
  }

  private report(context: PluginContext): void {
    context.publish(HEALTH_REPORT, {
      settingsVersion: this.settingsVersion,
      host: shortHostname(),
      clockMs: Math.round(this.clock.monotonic()),
      checks: this.checks.map(reportedState),
    });
  }
}

function reportedState({ state, waiting, runner }: ActiveCheck): CheckState {
  if (!state) return waiting;
  return state.check.status !== "ok" && runner.remembersFaults ? { ...state.check, clearable: true } : state.check;
}
