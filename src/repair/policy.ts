// Which mode, limit and ladder hold for a node and a check.

import type { RepairStep } from "../contracts/steps.ts";
import type { LimitKey, Limits } from "./budget.ts";
import { HUNG, hungPolicy, type Limit, type Mode, type RepairSettings, type Scope } from "./settings.ts";

export interface HoldAfter {
  readonly relapses: number;
  readonly reboots: number;
  readonly withinMs: number;
}

/** The part of the configuration that repairs depend on. */
export interface PolicySource {
  readonly repair: RepairSettings;
  readonly interval: number;
  readonly checks: readonly LadderSource[];
  readonly head_checks?: readonly LadderSource[];
}

interface LadderSource {
  readonly id: string;
  readonly nodes?: ReadonlySet<string>;
  readonly repair: readonly RepairStep[];
}

const HOUR_MS = 3_600_000;
const USUAL_REBOOTS: Limit = { kind: "share", percent: 10, withinMs: HOUR_MS };
const USUAL_POWER_CYCLES: Limit = { kind: "count", nodes: 3, withinMs: HOUR_MS };
const USUAL_HOLD = { relapses: 5, reboots: 2, within: 24 * HOUR_MS };
const SETTLE_ROUNDS = 3;
const PATIENCE_ROUNDS = 12;

export class Policy {
  readonly settings: RepairSettings;
  readonly settleMs: number;
  /** How long a check has to pass after a step that has no deadline of its own. */
  readonly patienceMs: number;

  constructor(
    private readonly source: PolicySource,
    /** Such a node is drained and resumed, but nothing can be done or tested on it. */
    readonly isAgentless: (node: string) => boolean = () => false,
  ) {
    this.settings = source.repair;
    this.settleMs = source.repair.settle ?? SETTLE_ROUNDS * source.interval;
    this.patienceMs = PATIENCE_ROUNDS * source.interval;
  }

  /** The site's mode holds only where neither the check nor a partition has one. Among those, observe wins. */
  mode(partitions: readonly string[], check: string | undefined): Mode {
    const modes = this.scopesOf(partitions, check).flatMap((scope) => scope.mode ?? []);
    if (modes.length === 0) return this.settings.mode;
    return modes.includes("observe") ? "observe" : "act";
  }

  /** The checks and partitions whose mode is not the site's. */
  exceptions(): string[] {
    const differing = (kind: string, scopes: ReadonlyMap<string, Scope> = new Map()): string[] =>
      [...scopes].filter(([, { mode }]) => mode && mode !== this.settings.mode).map(([name]) => `${kind} ${name}`);
    return [...differing("check", this.settings.checks), ...differing("partition", this.settings.partitions)];
  }

  /** Where the check and partitions differ, the one that holds a node soonest. */
  holdAfter(partitions: readonly string[], check: string | undefined): HoldAfter {
    const scopes = this.scopesOf(partitions, check);
    const choose = (key: keyof typeof USUAL_HOLD, strictest: (...values: number[]) => number): number => {
      const given = scopes.flatMap((scope) => scope.hold_after?.[key] ?? []);
      return given.length > 0 ? strictest(...given) : (this.settings.hold_after?.[key] ?? USUAL_HOLD[key]);
    };
    return {
      relapses: choose("relapses", Math.min),
      reboots: choose("reboots", Math.min),
      withinMs: choose("within", Math.max),
    };
  }

  limits(key: LimitKey): Limits {
    const { settings } = this;
    return {
      key,
      site: settings[key] ?? (key === "max_reboots" ? USUAL_REBOOTS : USUAL_POWER_CYCLES),
      ofPartition: (name) => settings.partitions?.get(name.toLowerCase())?.[key],
      ofCheck: (id) => settings.checks?.get(id.toLowerCase())?.[key],
    };
  }

  /** Without an agent, a `hold` counts only where it is not meant for after steps that have failed. */
  ladder(node: string, check: string): readonly RepairStep[] {
    const steps = this.configuredLadder(node, check);
    return this.isAgentless(node) ? steps.slice(0, 1).filter(({ step }) => step === "hold") : steps;
  }

  headLadder(check: string): readonly RepairStep[] {
    return this.source.head_checks?.find(({ id }) => id === check)?.repair ?? [];
  }

  private configuredLadder(node: string, check: string): readonly RepairStep[] {
    const given = this.settings.checks?.get(check.toLowerCase())?.steps;
    if (given) return given;
    if (check === HUNG) return hungPolicy(this.settings).steps;
    return this.source.checks.find(({ id, nodes }) => id === check && (nodes?.has(node) ?? true))?.repair ?? [];
  }

  private scopesOf(partitions: readonly string[], check: string | undefined): Scope[] {
    const { checks, partitions: byPartition } = this.settings;
    const scopes = partitions.map((name): Scope | undefined => byPartition?.get(name.toLowerCase()));
    if (check !== undefined) scopes.push(checks?.get(check.toLowerCase()));
    return scopes.filter((scope) => scope !== undefined);
  }
}
