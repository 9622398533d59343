// Which of the nodes in a request get an order, and why the others do not.

import { isLost, isOut } from "../ownership.ts";
import { type Order, turnedOn } from "./order.ts";
import type { PowerState } from "./power-state.ts";
import {
  foreignReason,
  isHeard,
  isLaidUp,
  type OffTerms,
  offOrder,
  type PowerSite,
  staysOff,
  whyNotOff,
} from "./site.ts";

export class Choice {
  readonly orders = new Map<string, Order>();
  /** Nodes by the reason. */
  readonly skipped = new Map<string, string[]>();

  skip(node: string, why: string): void {
    const nodes = this.skipped.get(why) ?? [];
    this.skipped.set(why, nodes);
    nodes.push(node);
  }
}

export function chooseOff(site: PowerSite, state: PowerState, nodes: Iterable<string>, terms: OffTerms): Choice {
  const choice = new Choice();
  for (const node of nodes) {
    const order = state.orders.get(node);
    const why = staysOff(site, node, order) ? "it is off already, or shutting down" : whyNotOff(site, node);
    if (why === undefined) choice.orders.set(node, offOrder(site, node, terms));
    else choice.skip(node, why);
  }
  return choice;
}

interface OnTerms {
  readonly actor: string;
  /** A person has named these very nodes. Otherwise only those are taken that Drover or an outage has left out. */
  readonly named: boolean;
  whyNot(node: string): string | undefined;
}

export function chooseOn(site: PowerSite, state: PowerState, nodes: Iterable<string>, terms: OnTerms): Choice {
  const { actor, named } = terms;
  const since = site.clock.now();
  const choice = new Choice();
  for (const node of nodes) {
    const order = state.orders.get(node);
    const needless = order ? whyUnderWay(order, isHeard(site, node)) : whyNotMissing(site, node, named);
    if (needless !== undefined) {
      if (named) choice.skip(node, needless);
      continue;
    }
    if (!named && !order && site.batchView.nodes?.get(node)?.rebooting) {
      choice.skip(node, "a reboot is pending on it; name it if it is off");
      continue;
    }
    const laidUp = !named && isLaidUp(site, node) && !isOffByOrderAlone(site, node, order);
    const why = terms.whyNot(node) ?? (laidUp ? "it waits for a person, and is switched on only by name" : undefined);
    if (why !== undefined) choice.skip(node, why);
    else if (order) choice.orders.set(node, turnedOn(order, actor, since));
    else
      choice.orders.set(node, {
        phase: "queued",
        goal: "on",
        cause: "power",
        reason: "back from an outage",
        actor,
        since,
      });
  }
  return choice;
}

/** It ran when Drover switched it off, and nobody has drained it since, as one does before opening a machine. */
function isOffByOrderAlone(site: PowerSite, node: string, order: Order | undefined): boolean {
  if (!order || order.leaveOff) return false;
  const reason = foreignReason(site, node);
  // The batch system adds notes of its own to a reason.
  return reason === undefined || reason === order.foundReason || reason.startsWith(`${order.foundReason} : `);
}

function whyUnderWay({ goal, phase }: Order, heard: boolean): string | undefined {
  // The power can fail again before a node is verified.
  const stranded = phase === "failed" || (phase === "verifying" && !heard);
  return goal === "on" && !stranded ? "it is on its way back already" : undefined;
}

/** For a node that Drover has not switched off. */
function whyNotMissing(site: PowerSite, name: string, named: boolean): string | undefined {
  const node = site.batchView.nodes?.get(name);
  if (node?.powerSaved) return "the batch system is saving power on it";
  if (node && isLost(node)) return undefined;
  if (isHeard(site, name) || (node?.responding && !isOut(node))) return "it is on";
  if (named) return undefined;
  if (node) return node.responding ? "it is on" : undefined;
  // While the batch system is away, nothing tells a lost node from one that a person has taken out.
  const isListed = site.settings().order.some((group) => group.has(name));
  return isListed || (site.batchView.nodes && site.agentOf(name)) ? undefined : "nothing says that it is missing";
}
