// The routes over the archive of samples, and the groups of nodes that they can be asked for.

import { historyRoutes } from "../../api/history-routes.ts";
import { MetricHistory } from "../../archive/history/metric-history.ts";
import type { NodeGroup } from "../../archive/history/selection.ts";
import { JobHistory } from "../../archive/job-history.ts";
import { expandHostlist } from "../../base/hostlist.ts";
import type { HeadCore, HeadFeature } from "../head-feature.ts";

export const historyFeature: HeadFeature = {
  start(core) {
    const jobs = new JobHistory(core.store);
    const history = new MetricHistory({
      archive: core.archive,
      groups: () => groupsOf(core),
      findRuns: (query) => jobs.find(query),
      queuedJobs: () => core.batchView.jobs ?? [],
      nodeNames: core.nodeNames,
      intervalMs: () => core.config().interval,
      now: () => core.clock.now(),
    });
    core.serve((api) => historyRoutes(api, history));
  },
};

function groupsOf({ config, batchView, board }: HeadCore): NodeGroup[] {
  const configured = Object.entries(config().groups ?? {}).map(([name, nodes]) => ({ name, nodes: () => nodes }));
  const inBatch = [...(batchView.nodes?.values() ?? [])];
  const partitions = [...new Set(inBatch.flatMap((node) => node.partitions))].map((name) => ({
    name,
    nodes: () => inBatch.filter((node) => node.partitions.includes(name)).map((node) => node.name),
  }));
  const subClusters = (board.ownSite()?.subClusters ?? []).map(({ name, hostlist }) => ({
    name,
    nodes: () => (hostlist === "" ? [] : expandHostlist(hostlist)),
  }));
  return [...configured, ...partitions, ...subClusters];
}
