// The one gate: only here does Drover take a node out of service, repair it and bring it back. Each pass reads the batch
// system afresh, decides, commits the decisions, and only then acts. What an action did is learnt by reading again.

import type { Timer } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import { Turns } from "../base/turns.ts";
import { BatchError } from "../batch/batch-system.ts";
import type { BatchReservation } from "../contracts/batch.ts";
import type { EventWriter } from "../store/event-writer.ts";
import { commandKey, type Means, sendCommand, workOnNode } from "./actions.ts";
import type { Budgets } from "./budgets.ts";
import { decide } from "./decide.ts";
import type { Outcome } from "./outcome.ts";
import { type Action, type Decision, NO_PLAN, type Plan } from "./plan.ts";
import { savePlan } from "./plan-store.ts";
import { reservedNodes, StrayReservations } from "./reservations.ts";
import { type BatchNodes, type Decider, type Reading, Survey, type SurveySources } from "./survey.ts";
import { WorkInFlight } from "./work-in-flight.ts";

export type EngineOptions = SurveySources &
  Means & {
    /** The last listing, and a new one. Undefined while the batch system cannot be read. */
    readonly lastNodes: () => BatchNodes | undefined;
    readonly readNodes: () => Promise<BatchNodes | undefined>;
    readonly lastReservations: () => readonly BatchReservation[] | undefined;
    readonly readReservations: () => Promise<readonly BatchReservation[] | undefined>;
    readonly events: EventWriter;
    readonly log: Log;
  };

type Decisions = ReadonlyMap<string, Decision>;

// They run side by side, straight after the reading that justified them; the rest wait for the next reading.
const COMMANDS_A_PASS = 8;
// A look covers every node, so one for each report of a large site would leave time for nothing else.
const REST_PER_LOOK = 10;
const LONGEST_REST_MS = 500;
// In an outage each report brings work. A rest lets those that wait come in, so that they share the next pass.
const LONG_PASS_MS = 10;
const REST_AFTER_LONG_PASS_MS = 10;

export class RepairEngine {
  private readonly inFlight: WorkInFlight;
  private readonly strays: StrayReservations;
  private readonly turns = new Turns();
  private passQueued = false;
  private restUntil = 0;
  private resting: Timer | undefined;
  private closed = false;

  constructor(
    private readonly plans: Map<string, Plan>,
    private readonly options: EngineOptions,
  ) {
    this.inFlight = new WorkInFlight(options.clock, () => this.wake());
    this.strays = new StrayReservations(options.batch.reservations, options.events, options.clock);
  }

  planOf(node: string): Plan {
    return this.plans.get(node) ?? NO_PLAN;
  }

  allPlans(): ReadonlyMap<string, Plan> {
    return this.plans;
  }

  /** By the last listing. */
  budgets(): Budgets {
    const reading = { nodes: this.options.lastNodes() ?? new Map(), reserved: "unknown" } as const;
    return new Survey(this.options, this.plans, reading).budgets;
  }

  budgetUsage(): { readonly drained: number; readonly limit: number } {
    const { used, limit } = this.budgets().of("max_drained").usage;
    return { drained: used, limit };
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
    return this.turns.take(work);
  }

  /** A pass over these nodes alone, in which a person's order decides. Gives the cause of each command that failed. */
  order(names: readonly string[], decider: Decider): Promise<Map<string, string>> {
    return this.exclusively(async () => {
      const reading = await this.read();
      if (!reading) throw new BatchError("the batch system cannot be read; nothing was changed");
      const decisions = new Survey(this.options, this.plans, reading).decideAll(names, decider);
      await this.commit(decisions);
      const failures = await this.act(decisions);
      this.wake();
      return failures;
    });
  }

  async close(): Promise<void> {
    this.closed = true;
    this.resting?.cancel();
    this.inFlight.abortAll();
    await this.turns.take(async () => {});
  }

  private queuePass(): void {
    const { clock } = this.options;
    this.exclusively(async () => {
      this.passQueued = false;
      const began = clock.monotonic();
      // It was asked for during the last pass, before that one's rest was known.
      if (began < this.restUntil) return this.wake();
      await this.pass();
      const now = clock.monotonic();
      if (now - began >= LONG_PASS_MS) this.restUntil = Math.max(this.restUntil, now + REST_AFTER_LONG_PASS_MS);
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
    // An outcome that comes during the reading may be newer than what is read.
    const outcomes = this.inFlight.outcomes();
    const reading = await this.read();
    if (!reading || this.closed) return;

    const decisions = this.decideAll(reading, outcomes);
    const deferred = this.deferSurplus(decisions);
    await this.commit(decisions);
    for (const node of outcomes.keys()) {
      if (!deferred.has(node)) this.inFlight.forgetOutcome(node);
    }
    if (this.closed) return;
    const strays = this.straysIn(reading).slice(0, COMMANDS_A_PASS);
    await Promise.all([this.act(decisions), ...strays.map((node) => this.strays.remove(node))]);
    if (decisions.size > 0) this.wake();
  }

  /** The last listing only says whether a new one is worth reading. */
  private hasWork(): boolean {
    const { watched, lastNodes, lastReservations, influences } = this.options;
    const nodes = lastNodes();
    if (nodes) {
      const reading = { nodes, reserved: this.reservedIn(lastReservations()) };
      const outcomes = this.inFlight.outcomes();
      return outcomes.size > 0 || this.decideAll(reading, outcomes).size > 0 || this.straysIn(reading).length > 0;
    }
    influences.review();
    const fails = (node: string): boolean =>
      watched.currentChecks(node)?.some(({ status }) => status === "critical") ?? false;
    return this.plans.size > 0 || [...watched.names()].some(fails);
  }

  private async read(): Promise<Reading | undefined> {
    const { readNodes, lastReservations, readReservations, events } = this.options;
    // If the store has to be waited for, then now: not between the reading and the action that rests on it.
    await events.commit([]);
    const last = this.reservedIn(lastReservations());
    const verifies = [...this.plans.values()].some(({ phase }) => phase === "verifying" || phase === "testing");
    const matter = last !== "impossible" && (last === "unknown" || last.size > 0 || verifies);
    const reserved = matter ? this.reservedIn(await readReservations()) : last;
    const nodes = await readNodes();
    return nodes && { nodes, reserved };
  }

  private reservedIn(reservations: readonly BatchReservation[] | undefined): Reading["reserved"] {
    if (!this.options.batch.reservations) return "impossible";
    return reservations ? reservedNodes(reservations) : "unknown";
  }

  private straysIn({ reserved }: Reading): string[] {
    if (typeof reserved === "string" || this.options.pause.why !== undefined) return [];
    return [...reserved].filter((node) => this.planOf(node).phase !== "testing" && this.strays.isDue(node));
  }

  private decideAll(reading: Reading, outcomes: ReadonlyMap<string, Outcome>): Map<string, Decision> {
    this.options.influences.review();
    const survey = new Survey(this.options, this.plans, reading);
    return survey.decideAll(survey.candidates(), decide, (node) => outcomes.get(node));
  }

  /** Takes out the decisions whose commands have to wait for the next pass, and gives their nodes. */
  private deferSurplus(decisions: Map<string, Decision>): Set<string> {
    const commands = new Set<string>();
    const deferred = new Set<string>();
    for (const [node, { action }] of decisions) {
      const key = action && commandKey(this.options, action, node);
      if (key === undefined || commands.has(key)) continue;
      if (commands.size < COMMANDS_A_PASS) commands.add(key);
      else deferred.add(node);
    }
    for (const node of deferred) decisions.delete(node);
    return deferred;
  }

  private async commit(decisions: Decisions): Promise<void> {
    if (decisions.size === 0) return;
    const { ledger } = this.options;
    const events = [...decisions].flatMap(([node, { events = [] }]) => events.map((event) => ({ ...event, node })));
    await this.options.events.commit(events, async (transaction) => {
      for (const [node, { plan, deed }] of decisions) {
        await savePlan(transaction, node, plan);
        if (deed) await ledger.save(transaction, node, deed);
      }
    });
    for (const [node, { plan, deed }] of decisions) {
      this.inFlight.follow(node, this.planOf(node), plan);
      if (deed) ledger.add(node, deed);
      if (plan.phase === "none") this.plans.delete(node);
      else this.plans.set(node, plan);
    }
  }

  /** Gives the cause of each command that failed, by node. */
  private async act(decisions: Decisions): Promise<Map<string, string>> {
    const commands = new Map<string, { readonly action: Action; readonly nodes: string[] }>();
    for (const [node, { action }] of decisions) {
      if (!action) continue;
      const key = commandKey(this.options, action, node);
      if (key === undefined)
        this.inFlight.begin(node, action, (signal) => workOnNode(this.options, action, node, signal));
      else if (commands.has(key)) commands.get(key)?.nodes.push(node);
      else commands.set(key, { action, nodes: [node] });
    }
    const failures = new Map<string, string>();
    const sending = [...commands.values()].map(async ({ action, nodes }) => {
      const outcome = await sendCommand(this.options, action, nodes);
      for (const node of nodes) {
        // These two are sent beside a step, whose outcome theirs must not be taken for.
        if (action.kind !== "drain-again" && action.kind !== "set-down") this.inFlight.report(node, action, outcome);
        else if (!outcome.ok)
          this.options.events.record({ type: "repair.failed", severity: "warning", node, message: outcome.cause });
        if (!outcome.ok) failures.set(node, outcome.cause);
      }
    });
    await Promise.all(sending);
    return failures;
  }
}
