// The site model, for people.

import { oneLine } from "../base/text.ts";
import { formatDuration, formatSize } from "../base/units.ts";
import type { Queue, SiteModel, SubCluster } from "../contracts/site-model.ts";
import { table } from "./output.ts";

const shown = (value: number | null, format: (value: number) => string = String): string =>
  value === null ? "-" : format(value);
const duration = (seconds: number): string => (seconds === 0 ? "0s" : formatDuration(seconds * 1000));

export function siteLines({ name, batch, time, stale, subClusters, queues }: SiteModel): string[] {
  const system = [batch.system, batch.version].filter(Boolean).join(" ");
  const isEstimated = subClusters.some(({ benchmark }) => benchmark.estimated);
  return [
    oneLine(`Site ${name}, batch system ${system}, as of ${time.replace(/\.\d+/, "")}`),
    ...(stale === null ? [] : [oneLine(`Stale: ${stale}`)]),
    "",
    ...table([
      ["SUB-CLUSTER", "USABLE", "FREE SLOTS", "MEMORY", "LOAD", "SI00", "MPI", "NODES"],
      ...subClusters.map(subClusterRow),
    ]),
    "",
    ...table([
      ["QUEUE", "STATUS", "FREE SLOTS", "RUNNING", "WAITING", "LIKELY WAIT", "TIME LIMIT", "VOS"],
      ...queues.map(queueRow),
    ]),
    ...(isEstimated ? ["", "~ is estimated from the CPU's clock; `info.benchmark` gives a measured figure."] : []),
  ];
}

function subClusterRow(part: SubCluster): string[] {
  const { host, usage, benchmark, mpi } = part;
  return [
    part.name,
    `${part.usableNodes}/${part.nodes}`,
    `${part.freeSlots}/${part.slots}`,
    shown(host.memoryBytes, formatSize),
    shown(usage.loadOne),
    `${benchmark.estimated ? "~" : ""}${shown(benchmark.si00)}`,
    mpi.map(({ flavour, version }) => (version ? `${flavour}-${version}` : flavour)).join(",") || "-",
    part.totalsOnly ? "(totals only)" : oneLine(part.hostlist, 60),
  ];
}

function queueRow(queue: Queue): string[] {
  return [
    queue.name,
    queue.status,
    `${queue.freeSlots}/${queue.slots}`,
    shown(queue.runningJobs),
    shown(queue.waitingJobs),
    shown(queue.estimatedWaitSeconds, duration),
    shown(queue.policy.maxWallSeconds, duration),
    queue.vos.join(",") || "any",
  ];
}
