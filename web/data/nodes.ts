// What the pages conclude from node summaries: filtering, silence, and who needs attention.

import { messageOf } from "../../src/base/errors.ts";
import { expandHostlist } from "../../src/base/hostlist.ts";
import type { NodeSummary } from "../../src/contracts/api.ts";
import type { Health } from "../../src/contracts/health.ts";

const URGENCY: Readonly<Record<Health, number>> = {
  failing: 0,
  repairing: 1,
  suspect: 2,
  held: 3,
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

/** Nodes in trouble, most urgent first. Those with the very same trouble share a group. */
export function groupTroubles(nodes: readonly NodeSummary[]): [NodeSummary, ...NodeSummary[]][] {
  const groups = new Map<string, [NodeSummary, ...NodeSummary[]]>();
  for (const node of nodes) {
    if (node.health === "healthy" && node.conditions.length === 0 && node.reason === null) continue;
    const conditions = node.conditions.map(({ id, status, message }) => [id, status, message]);
    const key = JSON.stringify([node.health, node.reason, node.reason && node.batchState, conditions]);
    const group = groups.get(key);
    if (group) group.push(node);
    else groups.set(key, [node]);
  }
  return [...groups.values()].sort(([a], [b]) => URGENCY[a.health] - URGENCY[b.health]);
}
