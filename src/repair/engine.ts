// The one gate: only here does Drover drain or resume by itself. Each pass reads the batch system afresh,
// decides, commits the decisions, and only then acts. What an action did is learnt by reading again.

import type { Clock, Timer } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import type { BatchSystem } from "../batch/batch-system.ts";
import type { BatchNode } from "../contracts/batch.ts";
import type { CheckState } from "../contracts/health.ts";
import type { AskNode } from "../contracts/requests.ts";
import type { EventWriter } from "../store/event-writer.ts";
import { Budget } from "./budget.ts";
import { decide } from "./decide.ts";
import { drainingCheck, HEAD_PREFIX } from "./ownership.ts";
import { type Action, type Decision, isClaimed, NO_PLAN, type Outcome, type Plan } from "./plan.ts";
import { savePlan } from "./plan-store.ts";
import type { RepairSettings } from "./settings.ts";
import { verifyNode } from "./verify.ts";

type BatchNodes = ReadonlyMap<string, BatchNode>;

export interface EngineOptions {
  readonly batch: Pick<BatchSystem, "drain" | "resume">;
  /** The last listing, and a new one. Undefined while the batch system cannot be read. */
  readonly lastNodes: () => BatchNodes | undefined;
  readonly readNodes: () => Promise<BatchNodes | undefined>;
  /** The nodes whose agents have ever reported, and their checks if the agent is being heard. */
  readonly watched: { names(): Iterable<string>; currentChecks(node: string): readonly CheckState[] | undefined };
  readonly ask: AskNode;
  readonly events: EventWriter;
  readonly settings: () => RepairSettings;
  readonly clock: Clock;
  readonly log: Log;
}

// They run side by side, straight after the reading that justified them; the rest wait for the next reading.
const COMMANDS_A_PASS = 8;
const VERIFICATION_VALID_MS = 30_000;
// A look covers every node, so one for each report of a large site would leave time for nothing else.
const REST_PER_LOOK = 10;
const LONGEST_REST_MS = 500;

export class RepairEngine {
  private readonly outcomes = new Map<string, { readonly outcome: Outcome; readonly at: number }>();
  private queue: Promise<unknown> = Promise.resolve();
  private passQueued = false;
  private restUntil = 0;
  private resting: Timer | undefined;
  private closed = false;

  constructor(
    private readonly plans: Map<string, Plan>,
    private readonly options: EngineOptions,
  ) {}

  planOf(node: string): Plan {
    return this.plans.get(node) ?? NO_PLAN;
  }

  budgetUsage(): { readonly drained: number; readonly limit: number } {
    return this.budgetOf(this.options.lastNodes() ?? new Map(), false).usage;
  }

  /** Something may have changed. Many calls make one pass. */
  wake(): void {
    if (this.passQueued || this.closed) return;
    this.passQueued = true;
    const { clock } = this.options;
    const restMs = this.restUntil - clock.monotonic();
    if (restMs > 0) this.resting = clock.after(restMs, () => this.queuePass());
    else this.queuePass();
  }

  /** Runs `work` between passes, so that a person's action and Drover's own never cross. */
  exclusively<T>(work: () => Promise<T>): Promise<T> {
    const result = this.queue.then(work);
    this.queue = result.catch(() => {});
    return result;
  }

  async close(): Promise<void> {
    this.closed = true;
    this.resting?.cancel();
    await this.queue;
  }

  private queuePass(): void {
    this.exclusively(() => {
      this.passQueued = false;
      return this.pass();
    }).catch((error: unknown) => this.options.log.error(`repairs are held up: ${messageOf(error)}`));
  }

  private async pass(): Promise<void> {
    const { clock } = this.options;
    const began = clock.monotonic();
    if (this.closed || !this.hasWork()) {
      const now = clock.monotonic();
      this.restUntil = now + Math.min(REST_PER_LOOK * (now - began), LONGEST_REST_MS);
      return;
    }
    const nodes = await this.options.readNodes();
    if (!nodes || this.closed) return;

    const known = [...this.outcomes.keys()];
    const decisions = this.decideAll(nodes);
    await this.commit(decisions);
    for (const node of known) {
      // A verification that had to wait for a later pass keeps its outcome.
      if (this.planOf(node).phase !== "verifying") this.outcomes.delete(node);
    }
    await this.act(decisions);
    if (decisions.size > 0) this.wake();
  }

  /** The last listing only says whether a new one is worth reading. */
  private hasWork(): boolean {
    const { watched, lastNodes } = this.options;
    const last = lastNodes();
    if (last) return this.outcomes.size > 0 || this.decideAll(last).size > 0;
    const fails = (node: string): boolean =>
      watched.currentChecks(node)?.some(({ status }) => status === "critical") ?? false;
    return this.plans.size > 0 || [...watched.names()].some(fails);
  }

  /** The decisions that change something. */
  private decideAll(nodes: BatchNodes): Map<string, Decision> {
    const { watched, clock } = this.options;
    const { mode, adopt_reasons: adoptReasons } = this.options.settings();
    const budget = this.budgetOf(nodes, mode === "observe");
    const decisions = new Map<string, Decision>();
    const commands = new Set<string>();
    for (const name of new Set([...this.plans.keys(), ...watched.names()])) {
      const plan = this.planOf(name);
      const node = nodes.get(name);
      if (!node) continue;
      const now = clock.monotonic();
      const checks = watched.currentChecks(name);
      const outcome = this.outcomeOf(name, now);
      const decision = decide(plan, {
        now,
        mode,
        adoptReasons,
        node,
        checks,
        overBudget: budget.whyExhausted(node),
        outcome,
      });
      if (decision.plan === plan) continue;
      if (!takesBudget(plan, node, mode === "observe") && takesBudget(decision.plan, node, mode === "observe"))
        budget.spend(node);
      const command = decision.action && commandKey(decision.action);
      if (command !== undefined && !commands.has(command) && commands.size >= COMMANDS_A_PASS) continue;
      if (command !== undefined) commands.add(command);
      decisions.set(name, decision);
    }
    return decisions;
  }

  private outcomeOf(node: string, now: number): Outcome | undefined {
    const known = this.outcomes.get(node);
    const tooOld = known && this.planOf(node).phase === "verifying" && now - known.at > VERIFICATION_VALID_MS;
    return tooOld ? { ok: false, cause: "the verification is too old to act on" } : known?.outcome;
  }

  private budgetOf(nodes: BatchNodes, countObserved: boolean): Budget {
    const population = [...this.options.watched.names()].flatMap((name) => nodes.get(name) ?? []);
    const budget = new Budget(this.options.settings().max_drained, population);
    for (const node of nodes.values()) {
      if (takesBudget(this.planOf(node.name), node, countObserved)) budget.spend(node);
    }
    return budget;
  }

  private async commit(decisions: ReadonlyMap<string, Decision>): Promise<void> {
    if (decisions.size === 0) return;
    const events = [...decisions].flatMap(([node, { events = [] }]) => events.map((event) => ({ ...event, node })));
    await this.options.events.commit(events, async (transaction) => {
      for (const [node, { plan }] of decisions) await savePlan(transaction, node, plan);
    });
    for (const [node, { plan }] of decisions) {
      if (plan.phase === "none") this.plans.delete(node);
      else this.plans.set(node, plan);
    }
  }

  private async act(decisions: ReadonlyMap<string, Decision>): Promise<void> {
    const commands = new Map<string, { readonly action: Action; readonly nodes: string[] }>();
    for (const [node, { action, plan }] of decisions) {
      if (!action) continue;
      const key = commandKey(action);
      if (key === undefined) void this.verify(node, plan);
      else if (commands.has(key)) commands.get(key)?.nodes.push(node);
      else commands.set(key, { action, nodes: [node] });
    }
    await Promise.all([...commands.values()].map(({ action, nodes }) => this.send(action, nodes)));
  }

  private async send(action: Action, nodes: readonly string[]): Promise<void> {
    const { batch, clock } = this.options;
    let outcome: Outcome = { ok: true };
    try {
      await (action.kind === "drain" ? batch.drain(nodes, action.reason) : batch.resume(nodes));
    } catch (error) {
      outcome = { ok: false, cause: messageOf(error) };
    }
    for (const node of nodes) this.outcomes.set(node, { outcome, at: clock.monotonic() });
  }

  private async verify(node: string, plan: Plan): Promise<void> {
    const causes = isClaimed(plan) && !plan.adopted ? plan.checks : "all";
    const outcome = await verifyNode(this.options.ask, node, causes);
    // The plan has moved on if a person stepped in meanwhile.
    if (this.planOf(node) !== plan) return;
    this.outcomes.set(node, { outcome, at: this.options.clock.monotonic() });
    this.wake();
  }
}

/** Nodes with the same key share one call to the batch system. A verification makes none. */
function commandKey(action: Action): string | undefined {
  if (action.kind === "drain") return `drain ${action.reason}`;
  return action.kind === "resume" ? "resume" : undefined;
}

function takesBudget(plan: Plan, node: BatchNode, countObserved: boolean): boolean {
  if (isClaimed(plan)) return true;
  if (plan.phase === "waiting" && plan.obstacle === "observing") return countObserved;
  // Drained in Drover's name, and not yet adopted because its agent is silent.
  return plan.phase !== "taken-over" && drainingCheck(node, HEAD_PREFIX) !== undefined;
}
