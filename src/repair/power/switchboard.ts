// Carries out the orders: decides for each node, stores the decisions, and only then calls its agent or its BMC.

import { messageOf } from "../../base/errors.ts";
import { compressHostlist } from "../../base/hostlist.ts";
import { oneLine } from "../../base/text.ts";
import type { NewEvent } from "../../contracts/events.ts";
import { STOP_MACHINE } from "../../contracts/steps.ts";
import { isClaimed } from "../plan.ts";
import type { Eviction } from "./job-ender.ts";
import { isGoingOff, type Order, type Phase } from "./order.ts";
import type { PowerState } from "./power-state.ts";
import { isHeard, type PowerSite, whyNotOff } from "./site.ts";
import { type Call, decideSwitch, type NodeSituation, type Progress, type SwitchDecision } from "./switching.ts";

/** One phase of one order, as this process has seen it. */
interface Attempt {
  readonly phase: Phase;
  readonly since: number;
  readonly done: Set<Call>;
  beganAt: number;
  calledAt: number;
  cuts: number;
  failure?: string;
  power: Progress["power"];
}

const AGENT_TIMEOUT_MS = 15_000;
const LONGEST_REST_MS = 5000;

export class Switchboard {
  private readonly attempts = new Map<string, Attempt>();
  private readonly calling = new Set<string>();
  /** When the latest nodes were switched on. */
  private starts: number[] = [];
  private hasListed = false;

  constructor(
    private readonly site: PowerSite,
    private readonly state: PowerState,
    private readonly emergencyOf: (node: string) => NodeSituation["emergency"],
  ) {}

  /** Gives the nodes whose jobs are to be ended. */
  async step(): Promise<Eviction[]> {
    const { repairs, clock } = this.site;
    for (const node of this.attempts.keys()) {
      if (!this.state.orders.has(node)) this.attempts.delete(node);
    }
    if (this.state.orders.size === 0) return [];
    if (repairs.whyPaused() !== undefined) {
      // Otherwise the power would be cut, for a deadline, the moment that the pause ends.
      for (const attempt of this.attempts.values()) attempt.beganAt = clock.monotonic();
      return [];
    }
    let decisions = this.decideAll();
    if ([...decisions].some(([node, decision]) => this.needsFreshListing(node, decision))) {
      await repairs.readNodes();
      this.hasListed = true;
      if (repairs.whyPaused() !== undefined) return [];
      decisions = this.decideAll();
    }
    await this.commit(decisions);
    if (repairs.whyPaused() !== undefined) return [];

    const evictions: Eviction[] = [];
    for (const [node, { order, call, endJobs }] of decisions) {
      if (order && call) void this.call(node, order, call);
      if (endJobs) evictions.push({ node, how: endJobs, actor: order?.actor });
    }
    return evictions;
  }

  /** Why the last call to the node failed. */
  failureOf(node: string): string | undefined {
    return this.attempts.get(node)?.failure;
  }

  /** Someone may have resumed the node since the last listing. An emergency does not wait for that. */
  private needsFreshListing(node: string, { call }: SwitchDecision): boolean {
    if ((call !== "shut-down" && call !== "cut") || this.emergencyOf(node)) return false;
    // The batch system may have been switched off first. But a head that has just started must ask it once.
    return this.site.batchView.nodes !== undefined || !this.hasListed;
  }

  private decideAll(): Map<string, SwitchDecision> {
    const { clock, concurrency } = this.site;
    const settings = this.site.settings();
    const now = clock.monotonic();
    const restMs = Math.min(settings.shutdown_deadline / 10, LONGEST_REST_MS);
    const whyWait = this.turns();
    this.starts = this.starts.filter((time) => now - time < settings.boot_every);
    let boots = settings.boot_batch - this.starts.length;
    let calls = concurrency() - this.calling.size;

    const decisions = new Map<string, SwitchDecision>();
    const work = [...this.state.orders].map(([node, order]) => ({ node, order, attempt: this.attemptOf(node, order) }));
    // Those that have waited longest come first, so that polls cannot use up the room for calls.
    for (const { node, order, attempt } of work.sort((a, b) => a.attempt.calledAt - b.attempt.calledAt)) {
      const staggered = order.phase === "queued" && boots <= 0 ? "it waits for its turn to boot" : undefined;
      const decision = decideSwitch(order, {
        ...this.factsOf(node, attempt),
        notItsTurn: whyWait(node, order) ?? staggered,
        mayCall: calls > 0 && !this.calling.has(node) && now - attempt.calledAt >= restMs,
      });
      if (decision.call) calls--;
      if (decision.call === "on" && order.phase === "queued") boots--;
      decisions.set(node, decision);
    }
    return decisions;
  }

  /** Groups go off from the first to the last, and come on from the last to the first. */
  private turns(): (node: string, order: Order) => string | undefined {
    const groups = this.site.settings().order;
    const rankOf = (node: string): number => groups.findIndex((group) => group.has(node));
    let [firstOff, firstUrgent, lastOn] = [groups.length, groups.length, -1];
    for (const [node, order] of this.state.orders) {
      if (isGoingOff(order)) firstOff = Math.min(firstOff, rankOf(node));
      if (isGoingOff(order) && this.emergencyOf(node)) firstUrgent = Math.min(firstUrgent, rankOf(node));
      if (order.phase === "queued" || order.phase === "booting") lastOn = Math.max(lastOn, rankOf(node));
    }
    const names = groups.map((group) => oneLine(compressHostlist(group), 100));
    return (node, { phase }) => {
      if (phase === "queued") {
        if (this.state.heat.stage === "stopped") return "it is too hot to switch it on";
        return lastOn > rankOf(node) ? `it waits until ${names[lastOn]} is up` : undefined;
      }
      if (phase !== "draining") return undefined;
      // The settings may have changed since the order was given.
      const protection = whyNotOff(this.site, node);
      const first = this.emergencyOf(node) ? firstUrgent : firstOff;
      return (
        protection ?? (first < rankOf(node) ? `it goes off after ${names[first] ?? "the other nodes"}` : undefined)
      );
    };
  }

  private factsOf(node: string, attempt: Attempt): Omit<NodeSituation, "notItsTurn" | "mayCall"> {
    const { clock, batchView, power } = this.site;
    const agent = this.site.agentOf(node);
    const liveness = agent?.heardAt === undefined ? "silent" : "heard";
    const { done, cuts, failure, beganAt } = attempt;
    const reported = agent?.heardAt !== undefined && agent.heardAt > beganAt;
    return {
      wall: clock.now(),
      settings: this.site.settings(),
      batch: batchView.nodes ? (batchView.nodes.get(node) ?? "none") : "unreadable",
      agent: agent ? liveness : "none",
      boot: agent?.boot,
      hasBmc: power.covers(node),
      standing: this.standingOf(node),
      emergency: this.emergencyOf(node),
      progress: { elapsedMs: clock.monotonic() - beganAt, done, cuts, failure, power: attempt.power, reported },
    };
  }

  private standingOf(node: string): NodeSituation["standing"] {
    const plan = this.site.repairs.planOf(node);
    if (isClaimed(plan)) return plan.ordered && plan.phase !== "held" ? "parked" : "faulty";
    const cause = this.state.orders.get(node)?.cause;
    return plan.phase === "overridden" && plan.checks.some((id) => id === cause) ? "resumed-by-hand" : "free";
  }

  private attemptOf(node: string, { phase, since }: Order): Attempt {
    const known = this.attempts.get(node);
    if (known?.phase === phase && known.since === since) return known;
    const beganAt = this.site.clock.monotonic();
    const calledAt = Number.MIN_SAFE_INTEGER;
    const attempt: Attempt = { phase, since, beganAt, calledAt, done: new Set(), cuts: 0, power: "unknown" };
    this.attempts.set(node, attempt);
    return attempt;
  }

  private commit(decisions: ReadonlyMap<string, SwitchDecision>): Promise<void> {
    const orders = new Map<string, Order | undefined>();
    const events: NewEvent[] = [];
    for (const [node, decision] of decisions) {
      if (decision.order !== this.state.orders.get(node)) orders.set(node, decision.order);
      events.push(...(decision.events ?? []).map((event) => ({ ...event, node })));
    }
    return this.state.commit({ orders, events });
  }

  /** Never rejects. */
  private async call(node: string, order: Order, call: Call): Promise<void> {
    const { power, clock } = this.site;
    const attempt = this.attemptOf(node, order);
    this.calling.add(node);
    if (call === "on") this.starts.push(clock.monotonic());
    if (call === "cut") attempt.cuts++;
    try {
      if (call === "shut-down") await this.shutDown(node);
      else if (call !== "read") await power.send(node, call === "cut" ? "off" : "on");
      attempt.done.add(call);
      if (call === "cut" || call === "read") attempt.power = (await power.isOn(node)) ? "on" : "off";
      attempt.failure = undefined;
    } catch (error) {
      attempt.failure = oneLine(messageOf(error));
    } finally {
      attempt.calledAt = clock.monotonic();
      this.calling.delete(node);
    }
  }

  /** The node's own command knows its services best, and many machines ignore their power button. */
  private async shutDown(node: string): Promise<void> {
    const { ask, power } = this.site;
    try {
      if (!isHeard(this.site, node)) throw new Error("its agent is silent");
      await ask(node, STOP_MACHINE, { how: "shutdown" }, AGENT_TIMEOUT_MS);
    } catch (error) {
      if (!power.covers(node)) throw error;
      await power.send(node, "shut-down");
    }
  }
}
