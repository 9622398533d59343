// Nodes without an agent, read from Ganglia and from exporters.

import type { ObservedTotals } from "../../contracts/observed.ts";
import { exporterSource } from "../../sensors/site/sources/exporter-source.ts";
import { gangliaSource } from "../../sensors/site/sources/ganglia-source.ts";
import { observedNode } from "../../sensors/site/sources/source-report.ts";
import { troubleOf } from "../../sensors/site/sources/sourced-nodes.ts";
import { sourcesSensor } from "../../sensors/site/sources/sources-sensor.ts";
import { AgentlessWatch } from "../agentless-watch.ts";
import type { HeadFeature } from "../head-feature.ts";

export const sourcesFeature: HeadFeature = {
  start(core) {
    const { board, batchView, roster, clock } = core;
    const watch = new AgentlessWatch(core);
    const { nodes } = watch;
    const totals = new Map<string, readonly ObservedTotals[]>();
    board.agentless = watch;
    board.sourced = () => ({
      nodes: nodes.all().map((node) => observedNode(node.name, node.host, troubleOf(node) !== undefined)),
      totals: [...totals.values()].flat(),
    });

    const beginRound = (): boolean => {
      watch.prolongFindings();
      // Hosts are named after the batch system's nodes.
      return batchView.nodes !== undefined || batchView.error !== undefined;
    };
    const knownNodes = (): string[] => [...batchView.names, ...roster.names()];
    core.hostPlugins(({ ganglia = [], exporters = [], interval }) => {
      const sources = [
        ...ganglia.map((settings) => gangliaSource(settings, knownNodes, clock)),
        ...exporters.map((settings) => exporterSource(settings, (node) => watch.hasAgent(node), clock)),
      ];
      // Without sources it is needed once more, to drop what they had told.
      if (sources.length + totals.size === 0) return [];
      return [
        sourcesSensor(sources, {
          nodes,
          totals,
          intervalMs: interval,
          clock,
          beginRound,
          started: () => watch.rejudge(),
        }),
      ];
    });
  },
};
