// What operators ask of the power: off, on, and how things stand. A request only stores orders.

import { InputError, messageOf } from "../../base/errors.ts";
import { compareNodeNames, compressHostlist } from "../../base/hostlist.ts";
import type { NewEvent } from "../../contracts/events.ts";
import type { NodePower, PowerAnswer, PowerOffRequest, PowerOnRequest, PowerStatus } from "../../contracts/power.ts";
import { isClaimed } from "../plan.ts";
import { type Choice, chooseOff, chooseOn } from "./choosing.ts";
import { describeCensus, isTooHot, NO_HEAT } from "./heat.ts";
import type { HeatWatch } from "./heat-watch.ts";
import type { Order, Phase } from "./order.ts";
import type { Change, PowerState } from "./power-state.ts";
import { allNodes, chosenNodes, isHeard, namedNodes, type PowerSite, staysOff } from "./site.ts";
import type { Switchboard } from "./switchboard.ts";
import { BOOTED_BY_HAND } from "./switching.ts";

const DOINGS: Readonly<Record<Phase, string>> = {
  draining: "it is about to shut down",
  "shutting-down": "it has been told to shut down",
  off: "it stays off",
  queued: "it is about to be switched on",
  booting: "it has been switched on, and is not up yet",
  verifying: "it is up, and is verified before it takes jobs",
  failed: "it needs a person",
};

export class PowerDesk {
  constructor(
    private readonly site: PowerSite,
    private readonly state: PowerState,
    private readonly heat: HeatWatch,
    private readonly switchboard: Pick<Switchboard, "failureOf">,
  ) {}

  off(wanted: PowerOffRequest, actor: string): Promise<PowerAnswer> {
    const { reason, jobs = "wait", graceMs } = wanted;
    const nodes = chosenNodes(this.site, wanted);
    if (graceMs !== undefined && jobs === "wait")
      throw new InputError("a grace needs the jobs to be requeued or cancelled");
    return this.state.exclusively(async () => {
      await this.site.repairs.readNodes();
      const choice = chooseOff(this.site, this.state, nodes, { cause: "power", reason, actor, jobs, graceMs });
      const events = requests(
        choice,
        "off",
        actor,
        `${actor} asked to have it switched off (jobs: ${jobs}): ${reason}`,
      );
      await this.state.commit({ orders: choice.orders, events });
      return this.answer(choice);
    });
  }

  on({ nodes: hostlist, force = false }: PowerOnRequest, actor: string): Promise<PowerAnswer> {
    const named = hostlist !== undefined;
    const nodes = named
      ? namedNodes(this.site, hostlist)
      : new Set([...allNodes(this.site), ...this.state.orders.keys()]);
    return this.state.exclusively(async () => {
      await this.site.repairs.readNodes();
      const { heat, events = [] } = this.endOfHeat(actor, force);
      const whyNot = (node: string): string | undefined => {
        const [plan] = force ? [] : this.state.maintenancesOf(node);
        return plan && `maintenance ${plan.id} is under way; end it, or force this`;
      };
      const choice = chooseOn(this.site, this.state, nodes, { actor, named, whyNot });
      const asked = requests(choice, "on", actor, `${actor} asked to have it switched on`);
      await this.state.commit({ heat, orders: choice.orders, events: [...events, ...asked] });
      return this.answer(choice);
    });
  }

  /** Only the BMCs of nodes that are named are asked. */
  async status(hostlist?: string): Promise<PowerStatus> {
    const names = hostlist === undefined ? [...this.state.orders.keys()] : namedNodes(this.site, hostlist);
    const nodes = names.sort(compareNodeNames).map((node) => this.describe(node));
    const unread = hostlist === undefined ? [] : nodes.filter(({ node }) => this.site.power.covers(node));
    const readRest = async (): Promise<void> => {
      for (let entry = unread.pop(); entry; entry = unread.pop()) {
        try {
          entry.power = (await this.site.power.isOn(entry.node)) ? "on" : "off";
        } catch (error) {
          entry.explanation = [entry.explanation, messageOf(error)].filter(Boolean).join("; ");
        }
      }
    };
    await Promise.all(Array.from({ length: this.site.concurrency() }, readRest));
    return { heat: this.heat.status(), nodes };
  }

  private endOfHeat(actor: string, force: boolean): Pick<Change, "heat" | "events"> {
    const { stage } = this.state.heat;
    if (stage === "normal" || this.site.heatSettings()?.mode !== "act") return {};
    const census = this.heat.census();
    if (stage === "shut-down" && !isTooHot(census)) {
      const message = `${actor} ended the emergency by switching nodes on`;
      return { heat: NO_HEAT, events: [{ type: "heat.over", severity: "warning", actor, message }] };
    }
    if (force) return this.heat.calledOff(actor, "nodes are switched on by force");
    const why = isTooHot(census) ? describeCensus(census) : "it has not been cool for long enough";
    throw new InputError(`nothing is switched on: ${why}. Wait until it has cooled, or force it`);
  }

  private answer({ orders, skipped }: Choice): PowerAnswer {
    const { repairs, batchView, power, agentOf } = this.site;
    const nodes = [...orders.keys()].sort(compareNodeNames);
    const warnings: string[] = [];
    const warn = (concerns: (node: string) => boolean, warning: string): void => {
      const concerned = nodes.filter(concerns);
      if (concerned.length > 0) warnings.push(`${compressHostlist(concerned)}: ${warning}`);
    };
    warn((node) => !power.covers(node), "without a BMC, Drover can neither cut the power nor switch it on");
    warn((node) => batchView.names.has(node) && !agentOf(node), "without an agent, a person must drain and resume");
    if (!batchView.nodes) warnings.push("the batch system cannot be read, so its drains and jobs are not known");
    const paused = repairs.whyPaused();
    if (paused !== undefined) warnings.push(`nothing is switched for now: ${paused}`);
    return { nodes, skipped: [...skipped].map(([why, names]) => ({ nodes: compressHostlist(names), why })), warnings };
  }

  private describe(node: string): NodePower {
    const order = this.state.orders.get(node);
    const seen = isHeard(this.site, node) ? "on" : "unknown";
    if (!order) return { node, power: seen, phase: null, cause: null, actor: null, since: null, explanation: "" };
    const { phase, cause, actor = null } = order;
    const isOff = phase === "off" && staysOff(this.site, node, order);
    const explanation = `${order.reason}: ${this.explain(node, order, isOff)}`;
    return {
      node,
      power: isOff ? "off" : seen,
      phase,
      cause,
      actor,
      since: new Date(order.since).toISOString(),
      explanation,
    };
  }

  private explain(node: string, { phase, note }: Order, isOff: boolean): string {
    if (phase === "off") return isOff ? DOINGS.off : BOOTED_BY_HAND;
    if (phase === "failed") return note ?? DOINGS.failed;
    const plan = this.site.repairs.planOf(node);
    const enginesNote = phase === "verifying" && isClaimed(plan) ? plan.note : undefined;
    const paused = this.site.repairs.whyPaused();
    return paused ?? this.switchboard.failureOf(node) ?? note ?? enginesNote ?? DOINGS[phase];
  }
}

function requests({ orders }: Choice, goal: Order["goal"], actor: string, message: string): NewEvent[] {
  return [...orders.keys()].map((node) => ({ type: `operator.power-${goal}`, severity: "info", node, actor, message }));
}
