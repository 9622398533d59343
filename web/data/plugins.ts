// What the pages conclude about released plugins.

import { expandHostlist } from "../../src/base/hostlist.ts";
import type { CheckStatus } from "../../src/contracts/health.ts";
import type { NodePluginState, PluginRollout, PluginStanding } from "../../src/contracts/plugin-api.ts";
import { withoutHead } from "./repairs.ts";

export const PLUGIN_EVENTS = ["plugin", "rollout", "operator.plugin", "operator.sample"];

/** How each state looks, and what it means where the node gives no reason. The worst is first. */
export const PLUGIN_STATES: Readonly<
  Record<NodePluginState, { status: CheckStatus | "info" | "verifying"; meaning: string }>
> = {
  disabled: { status: "critical", meaning: "It has failed too often, and is no longer started" },
  failing: { status: "critical", meaning: "Its calls fail, or it waits to be started again" },
  missing: { status: "warning", meaning: "Its files have not arrived" },
  refused: { status: "warning", meaning: "The node takes no plugins from the head" },
  silent: { status: "unknown", meaning: "The agent is not heard; it catches up when it returns" },
  pending: { status: "verifying", meaning: "No word of this version yet" },
  starting: { status: "verifying", meaning: "" },
  off: { status: "info", meaning: "The configuration switches it off" },
  running: { status: "ok", meaning: "" },
};

export function worstFirst(standings: readonly PluginStanding[]): PluginStanding[] {
  const order = Object.keys(PLUGIN_STATES);
  return standings.toSorted((a, b) => order.indexOf(a.state) - order.indexOf(b.state) || b.version - a.version);
}

export function isUnderWay(rollout: PluginRollout | null): boolean {
  return rollout?.phase === "canary" || rollout?.phase === "soak";
}

export function countOf(standings: readonly PluginStanding[]): number {
  return standings.reduce((sum, { count }) => sum + count, 0);
}

export function standingOn(node: string, standings: readonly PluginStanding[]): PluginStanding | undefined {
  return standings.find((standing) => {
    const nodes = withoutHead(standing.nodes);
    return nodes !== "" && expandHostlist(nodes).includes(node);
  });
}

/** A plugin's share of a core is far below what other percentages are rounded to. */
export function formatCpu(percent: number): string {
  return percent > 0 && percent < 0.0005 ? "<0.001%" : `${percent.toFixed(3)}%`;
}
