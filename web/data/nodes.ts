// What the pages conclude from node summaries: filtering, silence, and who needs attention.

import { messageOf } from "../../src/base/errors.ts";
import { compressHostlist, expandHostlist } from "../../src/base/hostlist.ts";
import { oneLine } from "../../src/base/text.ts";
import type { NodeDetail, NodeSummary } from "../../src/contracts/api.ts";
import type { Health } from "../../src/contracts/health.ts";

const MIN_GROUP = 4;
const URGENCY: Readonly<Record<Health, number>> = {
  held: 0,
  failing: 1,
  repairing: 2,
  suspect: 3,
  verifying: 4,
  unknown: 5,
  healthy: 6,
};

/** Text with a bracket or comma is a hostlist. Other text is looked for in names, states, reasons and conditions. */
export function searchNodes(
  nodes: readonly NodeSummary[],
  text: string,
): { found: readonly NodeSummary[]; error?: string } {
  const wanted = text.trim().toLowerCase();
  if (wanted === "") return { found: nodes };
  if (!/[[\],]/.test(wanted)) return { found: nodes.filter((node) => searchableText(node).includes(wanted)) };
  try {
    const names = new Set(expandHostlist(wanted));
    return { found: nodes.filter((node) => names.has(node.name.toLowerCase())) };
  } catch (error) {
    return { found: [], error: messageOf(error) };
  }
}

function searchableText(node: NodeSummary): string {
  const conditions = node.conditions.map(({ id, message }) => `${id}: ${message}`);
  return [node.name, node.batchState, node.reason, ...node.partitions, ...conditions].join("\n").toLowerCase();
}

/** Whether the node's latest readings are too old to pass for the present. */
export function isSilent(node: NodeSummary, site: { now: number; status: { intervalMs: number } }): boolean {
  if (node.lastSeen === null) return true;
  return site.now - Date.parse(node.lastSeen) > Math.max(3 * site.status.intervalMs, 10_000);
}

/** Where a node without an agent is read from, such as Ganglia. */
export function sourceOf({ facts }: NodeDetail): string | undefined {
  return facts["source.from"];
}

export type Group<Item = NodeSummary> = [Item, ...Item[]];

/** Items for which `traits` gives the same, in the order of each group's first. */
export function groupBy<Item>(items: readonly Item[], traits: (item: Item) => unknown): Group<Item>[] {
  const groups = new Map<string, Group<Item>>();
  for (const item of items) {
    const key = JSON.stringify(traits(item));
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return [...groups.values()];
}

/** Nodes in trouble, most urgent first. Where many have the same health, checks and reason, they share a group. */
export function groupTroubles(nodes: readonly NodeSummary[]): Group[] {
  const traits = (node: NodeSummary): unknown => {
    // Drover's reasons end in each node's own value, so they would never be the same.
    const reason = isDrainedByDrover(node) ? node.reason?.split(":")[1] : node.reason;
    return [node.health, reason, node.conditions.map(({ id }) => id)];
  };
  return groupBy(nodes.filter(needsAttention), traits)
    .flatMap((group) => (group.length >= MIN_GROUP ? [group] : group.map((node): Group => [node])))
    .sort(([a], [b]) => URGENCY[a.health] - URGENCY[b.health]);
}

function needsAttention({ health, conditions, reason, batchState }: NodeSummary): boolean {
  if (reason !== null) return true;
  // A node that is off to save power is meant to be silent.
  if (health === "unknown" && batchState === "powered-down") return false;
  return health !== "healthy" || conditions.length > 0;
}

export function isDrainedByDrover(node: NodeSummary): boolean {
  return node.reason?.startsWith("drover: ") ?? false;
}

/** Its reason then only repeats the condition, unlike that of a maintenance or a failed verification job. */
export function isDrainedForCondition({ reason, conditions }: NodeSummary): boolean {
  return conditions.some(({ id }) => reason?.startsWith(`drover: ${id}:`));
}

/** A hostlist as it is typed. It names no node while it is empty or wrong. */
export interface NodeChoice {
  readonly text: string;
  readonly names: readonly string[];
  readonly error?: string;
}

export function chooseNodes(nodes: readonly NodeSummary[], text: string): NodeChoice {
  if (text.trim() === "") return { text, names: [] };
  try {
    const names = [...new Set(expandHostlist(text.trim()))];
    const known = new Set(nodes.map(({ name }) => name));
    const unknown = names.filter((name) => !known.has(name));
    if (unknown.length === 0) return { text, names };
    return { text, names: [], error: `This site has no ${oneLine(compressHostlist(unknown), 80)}.` };
  } catch (error) {
    return { text, names: [], error: messageOf(error) };
  }
}
