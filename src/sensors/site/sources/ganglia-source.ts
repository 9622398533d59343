// One entry of the `ganglia` key as a source of nodes.

import type { Clock } from "../../../base/clock.ts";
import { formatDuration } from "../../../base/units.ts";
import { isFile } from "./byte-stream.ts";
import { readGangliaReport } from "./ganglia.ts";
import { gangliaMapping } from "./ganglia-mapping.ts";
import { nameHosts } from "./node-names.ts";
import type { GangliaSettings } from "./settings.ts";
import type { Source, SourceHost, SourceTotals } from "./source-report.ts";

/** When a time of report last moved, on the monotonic clock. */
interface Progress {
  readonly reportedAt: number | undefined;
  readonly at: number;
}

// Ages come in whole seconds, and gmond and gmetad each round them.
const WAVER_MS = 2000;

export function gangliaSource(settings: GangliaSettings, knownNodes: () => Iterable<string>, clock: Clock): Source {
  const mapping = gangliaMapping(settings.metrics);
  const clusters = settings.clusters?.map((name) => name.toLowerCase());
  const isWanted = (cluster = ""): boolean => clusters?.includes(cluster.toLowerCase()) ?? true;
  let hostProgress = new Map<string, Progress>();
  let totalsProgress = new Map<string, Progress>();

  // A file that is no longer written says for ever that its hosts were heard a moment ago.
  const progressOf = (before: Progress | undefined, reportedAt: number | undefined): Progress => {
    if (reportedAt === undefined) return { reportedAt, at: clock.monotonic() };
    if (before?.reportedAt === reportedAt) return before;
    const ageMs = !before && isFile(settings.source) ? Math.max(clock.now() - reportedAt, 0) : 0;
    return { reportedAt, at: clock.monotonic() - ageMs };
  };
  const ageOf = (progress: Progress | undefined): number => clock.monotonic() - (progress?.at ?? 0);
  const judged = (node: string, host: SourceHost): SourceHost => {
    const ageMs = ageOf(hostProgress.get(node));
    if (host.lost !== undefined || ageMs <= settings.stale_after) return host;
    return { ...host, lost: `Ganglia has had nothing new of it for ${formatDuration(ageMs)}` };
  };
  const judgedTotals = (all: readonly SourceTotals[]): SourceTotals[] => {
    const before = totalsProgress;
    totalsProgress = new Map();
    // Two grids may each have a cluster of one name.
    const namesakes = new Map<string, number>();
    return all.map((totals) => {
      const number = namesakes.get(totals.name) ?? 0;
      namesakes.set(totals.name, number + 1);
      const key = `${number} ${totals.name}`;
      const progress = progressOf(before.get(key), totals.reportedAt);
      totalsProgress.set(key, progress);
      return { ...totals, stale: ageOf(progress) > settings.stale_after };
    });
  };

  return {
    name: `ganglia:${settings.name}`,
    description: `Ganglia at ${settings.source}`,
    everyMs: settings.every,
    waverMs: WAVER_MS,
    async read(signal) {
      const report = await readGangliaReport(settings.source, mapping, { timeoutMs: settings.timeout, signal });
      const hosts = report.hosts.filter(({ cluster }) => isWanted(cluster));
      const named = nameHosts(hosts, { known: knownNodes(), aliases: settings.hosts });
      const wanted = [...named].filter(([node]) => settings.nodes?.has(node) ?? true);
      hostProgress = new Map(wanted.map(([node, host]) => [node, progressOf(hostProgress.get(node), host.reportedAt)]));
      return {
        nodes: new Map(wanted.map(([node, host]) => [node, judged(node, host)])),
        totals: judgedTotals(report.totals.filter(({ name }) => isWanted(name))),
      };
    },
  };
}
