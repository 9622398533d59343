// The nodes that a sweep has named. Each has a failing check until it passes with the same flavour, or a person clears it.

import type { Clock } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import type { Log } from "../../base/log.ts";
import type { Findings } from "../../contracts/findings.ts";
import type { CheckState } from "../../contracts/health.ts";
import type { MpiFlavour } from "../../contracts/job-spec.ts";
import { type Speed, SWEEP_CHECKS, type SweptNode } from "../../contracts/probe-sweep.ts";
import type { Store } from "../../store/store.ts";
import type { SweepTables } from "./tables.ts";

export interface Condition {
  readonly check: string;
  readonly message: string;
  readonly flavour: MpiFlavour | undefined;
  readonly usual: Speed | undefined;
  /** When a test last found it. */
  readonly testedAt: number;
  /** How many repair steps had been made by then. Null once the node has been held, which its release ends. */
  readonly steps: number | null;
}

/** Where the head keeps what it finds out about nodes. */
export interface NodeFindings {
  of(node: string): readonly CheckState[];
  take(findings: Findings): void;
  withdraw(node: string, id: string, message: string): void;
}

interface Options {
  readonly store: Store;
  readonly findings: NodeFindings;
  readonly clock: Clock;
  readonly log: Log;
}

const FOR_EVER_MS = 100 * 365 * 86_400_000;

export class Conditions {
  private readonly byNode = new Map<string, Condition>();

  private constructor(private readonly options: Options) {}

  static async load(options: Options): Promise<Conditions> {
    const conditions = new Conditions(options);
    const rows = await options.store
      .withTables<SweepTables>()
      .selectFrom("probe_sweep_conditions")
      .selectAll()
      .execute();
    for (const row of rows) conditions.byNode.set(row.node, JSON.parse(row.condition));
    // After a restart a finding leads to no action until its source repeats it.
    for (const [node, condition] of conditions.all()) conditions.raise(node, condition);
    return conditions;
  }

  of(node: string): Condition | undefined {
    const condition = this.byNode.get(node);
    if (!condition || this.options.findings.of(node).some(({ id }) => id === condition.check)) return condition;
    // A person has cleared it.
    this.keep(node, undefined);
    return undefined;
  }

  all(): [node: string, condition: Condition][] {
    return [...this.byNode].filter(([node]) => this.of(node) !== undefined);
  }

  /** `steps` is how many repair steps the node has had. Only blame and a pass change anything. */
  take({ node, verdict, message, usual }: SweptNode, flavour: MpiFlavour | undefined, steps: number): void {
    const { findings, clock } = this.options;
    const before = this.of(node);
    if (verdict === "passed") {
      if (!before || (before.flavour !== undefined && before.flavour !== flavour)) return;
      this.keep(node, undefined);
      findings.withdraw(node, before.check, "it passes in pairs with other nodes");
    } else if (verdict === "broken" || verdict === "slow") {
      const check = SWEEP_CHECKS[verdict];
      const text = `${flavour ?? "MPI"} ${message}`;
      const condition = { check, message: text, flavour, usual, testedAt: clock.now(), steps };
      this.keep(node, condition);
      this.raise(node, condition);
      if (before && before.check !== check) findings.withdraw(node, before.check, `${check} takes its place`);
    }
  }

  noteHeld(node: string): void {
    const condition = this.of(node);
    if (condition && condition.steps !== null) this.keep(node, { ...condition, steps: null });
  }

  private raise(node: string, { check: id, message }: Condition): void {
    const results = [{ id, status: "critical" as const, message }];
    this.options.findings.take({ node, results, validMs: FOR_EVER_MS, failAfter: 1 });
  }

  private keep(node: string, condition: Condition | undefined): void {
    const { store, log } = this.options;
    if (condition) this.byNode.set(node, condition);
    else this.byNode.delete(node);
    const tables = store.withTables<SweepTables>();
    const columns = { condition: JSON.stringify(condition) };
    const change = condition
      ? tables
          .insertInto("probe_sweep_conditions")
          .values({ node, ...columns })
          .onConflict((conflict) => conflict.column("node").doUpdateSet(columns))
      : tables.deleteFrom("probe_sweep_conditions").where("node", "=", node);
    change.execute().catch((error: unknown) => log.error(`the sweep of ${node} is not stored: ${messageOf(error)}`));
  }
}
