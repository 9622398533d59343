// A node's sensors and checks as plugins: each round the checks are run and debounced, and their states reported.

import type { Clock } from "../base/clock.ts";
import { shortHostname } from "../base/home.ts";
import { carries, type MessageType, subtype } from "../contracts/envelope.ts";
import { EVENT, type Occurrence, type Severity } from "../contracts/events.ts";
import { type CheckResult, type CheckState, type CheckStatus, HEALTH_REPORT } from "../contracts/health.ts";
import { METRIC } from "../contracts/readings.ts";
import type { Analyzer, Plugin, PluginContext } from "../plugins/plugin.ts";
import { CheckRunner } from "./check-runner.ts";
import type { CommandPolicy } from "./command-policy.ts";
import { type DebounceState, debounce } from "./debounce.ts";
import type { CheckDefinition } from "./definitions.ts";
import { type CheckOptions, SensedNode } from "./sensed-node.ts";

interface ActiveCheck {
  readonly runner: CheckRunner;
  /** Equal for definitions that were typed alike. */
  readonly fingerprint: string;
  /** What is reported until it has a result. */
  readonly waiting: CheckState;
  state: DebounceState | undefined;
  dueAt: number;
}

const CHANGES: Readonly<Record<CheckStatus, { type: MessageType<Occurrence>; severity: Severity }>> = {
  critical: { type: subtype(EVENT, "check.failed"), severity: "critical" },
  warning: { type: subtype(EVENT, "check.warning"), severity: "warning" },
  unknown: { type: subtype(EVENT, "check.unknown"), severity: "warning" },
  ok: { type: subtype(EVENT, "check.cleared"), severity: "info" },
};

// Rounds are timed to a few milliseconds; one that comes early must not put a check off by a whole round.
const EARLY_MS = 100;

export class NodeChecks {
  /** The sensors, then the analyzer `health`. */
  readonly plugins: Plugin[];
  private readonly node: SensedNode;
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
      consumes: [METRIC.name],
      produces: [HEALTH_REPORT, ...Object.values(CHANGES).map(({ type }) => type)],
      start: (context) => {
        this.context = context;
      },
      consume: (envelope) => {
        if (!carries(envelope, METRIC) || envelope.replayed || envelope.payload.node !== undefined) return;
        this.node.readings.record(envelope.type, envelope.payload);
      },
      conclude: (context) => this.conclude(context),
      close: () => {
        this.checks = [];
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
    this.settingsVersion = settingsVersion;
    this.node.watchFor(definitions);
  }

  /** New results of every check, the slow ones and those not yet due too. They do not count towards debouncing. */
  async runAll(): Promise<CheckResult[]> {
    const runners = this.checks.map(({ runner }) => runner);
    await this.node.sampleFor(runners.map(({ definition }) => definition));
    return Promise.all(runners.map((runner) => runner.runFresh()));
  }

  /** Like `runAll`, but the results count as a round. */
  async runAsRound(): Promise<CheckResult[]> {
    const checks = this.checks;
    const results = await this.runAll();
    for (const [index, check] of checks.entries()) {
      const result = results[index];
      if (result && this.context && this.checks.includes(check)) this.accept(check, result, this.context);
    }
    this.reportNow();
    return results;
  }

  /** Repeats the states without running anything. */
  reportNow(): void {
    if (this.context) this.report(this.context);
  }

  setCommandPolicy(policy: CommandPolicy): void {
    this.node.commands = policy;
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
    return { runner: new CheckRunner(definition, this.node), fingerprint, waiting, state: undefined, dueAt: 0 };
  }

  private conclude(context: PluginContext): void {
    const monotonic = this.clock.monotonic();
    for (const check of this.checks) {
      if (check.runner.busy || monotonic < check.dueAt) continue;
      check.dueAt = monotonic + (check.runner.definition.everyMs ?? 0) - EARLY_MS;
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
    check.state = debounce(check.state, result, check.runner.definition.debounce, now);
    const { id, status, message } = check.state.check;
    if (status !== before) {
      const { type, severity } = CHANGES[status];
      context.publish(type, { severity, check: id, message: `${id}: ${message}` });
    }
    return check.state.check;
  }

  private report(context: PluginContext): void {
    context.publish(HEALTH_REPORT, {
      settingsVersion: this.settingsVersion,
      host: shortHostname(),
      clockMs: Math.round(this.clock.monotonic()),
      checks: this.checks.map((check) => check.state?.check ?? check.waiting),
    });
  }
}
