// What heat, power and maintenance are given to work with, and the questions about nodes that they all ask.

import type { Clock } from "../../base/clock.ts";
import { InputError } from "../../base/errors.ts";
import { compressHostlist, expandHostlist } from "../../base/hostlist.ts";
import type { Log } from "../../base/log.ts";
import { oneLine } from "../../base/text.ts";
import type { BatchSystem } from "../../batch/batch-system.ts";
import type { BatchView } from "../../batch/batch-view.ts";
import type { PowerControl } from "../../contracts/power-control.ts";
import type { AskNode } from "../../contracts/requests.ts";
import type { EventWriter } from "../../store/event-writer.ts";
import { HEAD_PREFIX, isDrainedFor, isLost, isOut } from "../ownership.ts";
import { isClaimed } from "../plan.ts";
import type { Repairs } from "../repairs.ts";
import type { Order } from "./order.ts";
import type { HeatSettings, PowerSettings } from "./settings.ts";

export interface Agent {
  /** On the monotonic clock. Undefined while it is silent. */
  readonly heardAt: number | undefined;
  readonly boot: string | undefined;
}

export interface PowerSite {
  readonly clock: Clock;
  readonly log: Log;
  readonly events: EventWriter;
  readonly batch: Pick<BatchSystem, "jobs" | "endJobs" | "reservations">;
  readonly batchView: Pick<BatchView, "nodes" | "names">;
  readonly repairs: Pick<Repairs, "planOf" | "whyPaused" | "readNodes">;
  readonly power: PowerControl;
  readonly ask: AskNode;
  settings(): PowerSettings;
  heatSettings(): HeatSettings | undefined;
  /** How many BMCs may be asked at once. */
  concurrency(): number;
  nodeNames(): ReadonlySet<string>;
  /** Undefined if none has ever reported. */
  agentOf(node: string): Agent | undefined;
  isHeadsMachine(node: string): boolean;
}

const MAX_NODES = 20_000;

/** A file server may have nothing but a BMC and a place in `power.order`. */
export function allNodes(site: PowerSite): Set<string> {
  return new Set([...site.nodeNames(), ...site.settings().order.flatMap((group) => [...group])]);
}

/** A misspelt name refuses the whole request. */
export function namedNodes(site: PowerSite, hostlist: string): string[] {
  const names = [...new Set(expandHostlist(hostlist, MAX_NODES))];
  const known = allNodes(site);
  const strangers = names.filter((node) => !known.has(node) && !site.power.covers(node));
  if (strangers.length > 0) throw new InputError(`there is no node ${oneLine(compressHostlist(strangers), 200)}`);
  if (names.length === 0) throw new InputError("the hostlist names no node");
  return names;
}

export function chosenNodes(site: PowerSite, { nodes, all = false }: { nodes?: string; all?: boolean }): string[] {
  if ((nodes !== undefined) === all) throw new InputError("name the nodes, or else say all");
  return nodes === undefined ? [...allNodes(site)] : namedNodes(site, nodes);
}

export function isHeard(site: PowerSite, node: string): boolean {
  return site.agentOf(node)?.heardAt !== undefined;
}

/** The reason of a drain that is neither Drover's nor the mere loss of the node. */
export function foreignReason({ batchView, repairs }: PowerSite, name: string): string | undefined {
  const node = batchView.nodes?.get(name);
  if (!node || !isOut(node) || isLost(node)) return undefined;
  // The engine may not have seen yet that a person has replaced the reason.
  const plan = repairs.planOf(name);
  const isOwn = isClaimed(plan) && (isDrainedFor(node, plan.reason) || node.reason?.startsWith(HEAD_PREFIX));
  return isOwn ? undefined : (node.reason ?? "none given");
}

/** Silent and waiting for a person, who may have their hands in it. */
export function isLaidUp(site: PowerSite, node: string): boolean {
  const waits = foreignReason(site, node) !== undefined || site.repairs.planOf(node).phase === "held";
  return waits && !isHeard(site, node) && site.batchView.nodes?.get(node)?.responding !== true;
}

export function whyNotOff(site: PowerSite, node: string): string | undefined {
  if (site.isHeadsMachine(node)) return "the head runs on it";
  if (site.settings().keep_on?.has(node)) return "it is in power.keep_on";
  if (site.batchView.nodes?.get(node)?.powerSaved) return "the batch system is saving power on it";
  if (!site.power.covers(node) && !site.agentOf(node)) return "it has neither an agent nor a BMC";
  return undefined;
}

export type OffTerms = Pick<Order, "cause" | "reason" | "actor" | "jobs" | "graceMs">;

export function offOrder(site: PowerSite, node: string, terms: OffTerms): Order {
  const found = { leaveOff: isLaidUp(site, node), foundReason: foreignReason(site, node) };
  return { ...terms, ...found, phase: "draining", goal: "off", since: site.clock.now() };
}

/** It is off or shutting down, and nobody has switched it on since. */
export function staysOff(site: PowerSite, node: string, order: Order | undefined): boolean {
  if (order?.goal !== "off") return false;
  if (order.phase !== "off") return order.phase === "shutting-down";
  const agent = site.agentOf(node);
  return agent?.heardAt === undefined || agent.boot === order.oldBoot;
}
