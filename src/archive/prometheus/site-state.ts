// What the head knows beyond readings, as series: health, checks, the batch system, capacity, links, and itself.

import type { SiteStatus } from "../../contracts/api.ts";
import type { BatchNode } from "../../contracts/batch.ts";
import { HEAD } from "../../contracts/envelope.ts";
import { CHECK_STATUSES, type CheckStatus, HEALTHS, type Health } from "../../contracts/health.ts";
import { LINK_STATES, type Link } from "../../contracts/links.ts";
import type { SubCluster } from "../../contracts/site-model.ts";
import { type Labels, Memo, type PromSeries, promSeries, type Sheet } from "./series.ts";

type Checks = readonly { readonly id: string; readonly status: CheckStatus }[];

export interface NodeState {
  readonly name: string;
  readonly heard: boolean;
  readonly health: Health;
  readonly checks: Checks;
  readonly batch: BatchNode | undefined;
}

export interface WriteCounts {
  readonly receiver: string;
  readonly queued: number;
  readonly sent: number;
  readonly failedRequests: number;
  /** By cause. */
  readonly dropped: Readonly<Record<string, number>>;
}

export interface HeadState {
  readonly status: SiteStatus;
  readonly repairsPaused: boolean;
  readonly openIncidents: number;
  readonly subClusters: readonly SubCluster[];
  readonly links: readonly Link[];
  readonly remoteWrite: readonly WriteCounts[];
}

/** A name that ends in `_total` is a counter. reading-names.ts keeps the first word of each from sensors. */
export const STATE_METRICS = {
  node_up: "1 while the head hears the node",
  node_health: "1 for the health that the node has, 0 for the others",
  node_batch_state: "1, labelled with the node's state in the batch system",
  node_partition: "1 for each partition that the node is in",
  node_cpus: "CPUs that the batch system knows of",
  node_allocated_cpus: "CPUs that are given to jobs",
  check_status: "0 ok, 1 warning, 2 critical, 3 unknown",
  batch_up: "1 while the batch system can be read",
  batch_jobs: "Jobs in the batch system",
  repair_acting: "1 in act mode, 0 in observe mode",
  repair_paused: "1 while repairs are paused",
  repair_drained_nodes: "Nodes that Drover holds drained",
  repair_drained_nodes_limit: "Nodes that Drover may hold drained",
  site_open_incidents: "Incidents that are open",
  site_link_state: "1 for the state of the link to a peer, 0 for the others",
  site_link_forecast_rtt_seconds: "The next round-trip time to a peer, as forecast",
  site_link_forecast_bytes_per_second: "The next bandwidth to a peer, as forecast",
  subcluster_nodes: "Nodes of the sub-cluster",
  subcluster_usable_nodes: "Nodes that are healthy and schedulable",
  subcluster_free_nodes: "Usable nodes with no job",
  subcluster_slots: "Logical CPUs of the sub-cluster",
  subcluster_usable_slots: "Logical CPUs of usable nodes",
  subcluster_free_slots: "Logical CPUs of usable nodes that are not allocated",
  head_info: "1, labelled with the head's version",
  head_start_time_seconds: "When the head's process started, since 1970",
  head_cpu_seconds_total: "CPU time of the head's process",
  head_resident_memory_bytes: "Resident memory of the head's process",
  head_bus_up: "1 while the head is connected to the bus",
  head_dropped_messages_total: "Messages that the head has dropped",
  head_remote_write_queued_samples: "Samples that wait for a receiver",
  head_remote_write_sent_samples_total: "Samples that a receiver has taken",
  head_remote_write_dropped_samples_total: "Samples that a receiver will never get",
  head_remote_write_failed_requests_total: "Requests that a receiver did not accept",
} as const;

const remembered = new Memo<PromSeries>();

class StateSheet implements Sheet {
  readonly series: PromSeries[] = [];
  readonly values: number[] = [];

  constructor(readonly node: string) {}

  put(metric: keyof typeof STATE_METRICS, value: number | boolean | undefined, labels: Labels = {}): void {
    if (value === undefined) return;
    const make = (): PromSeries => {
      const type = metric.endsWith("_total") ? "counter" : "gauge";
      return promSeries({ name: `drover_${metric}`, type, help: STATE_METRICS[metric] }, labels);
    };
    this.series.push(remembered.get(`${metric} ${Object.values(labels).join("\n")}`, make));
    this.values.push(Number(value));
  }

  /** Two sources may use one id; a series must come once. */
  putChecks(checks: Checks): void {
    for (const [check, status] of new Map(checks.map(({ id, status }) => [id, status]))) {
      this.put("check_status", CHECK_STATUSES.indexOf(status), { check });
    }
  }
}

export function nodeSheet({ name, heard, health, checks, batch }: NodeState): Sheet {
  const sheet = new StateSheet(name);
  sheet.put("node_up", heard);
  for (const each of HEALTHS) sheet.put("node_health", each === health, { health: each });
  sheet.putChecks(checks);
  if (batch) {
    sheet.put("node_batch_state", 1, { state: batch.state });
    for (const partition of new Set(batch.partitions)) sheet.put("node_partition", 1, { partition });
    sheet.put("node_cpus", batch.cpus);
    sheet.put("node_allocated_cpus", batch.allocatedCpus);
  }
  return sheet;
}

export function headSheet({ status, repairsPaused, openIncidents, subClusters, links, remoteWrite }: HeadState): Sheet {
  const sheet = new StateSheet(HEAD);
  sheet.putChecks(status.checks);
  sheet.put("batch_up", status.batch.error === null);
  for (const [state, count] of Object.entries(status.batch.jobs ?? {})) sheet.put("batch_jobs", count, { state });
  sheet.put("repair_acting", status.mode === "act");
  sheet.put("repair_paused", repairsPaused);
  sheet.put("repair_drained_nodes", status.budget.drained);
  sheet.put("repair_drained_nodes_limit", status.budget.limit);
  sheet.put("site_open_incidents", openIncidents);
  for (const subCluster of subClusters) putCapacity(sheet, subCluster);
  for (const link of links) putLink(sheet, link);
  putProcess(sheet, status);
  for (const counts of remoteWrite) putWriteCounts(sheet, counts);
  return sheet;
}

function putCapacity(sheet: StateSheet, subCluster: SubCluster): void {
  const labels = { subcluster: subCluster.name };
  sheet.put("subcluster_nodes", subCluster.nodes, labels);
  sheet.put("subcluster_usable_nodes", subCluster.usableNodes, labels);
  sheet.put("subcluster_free_nodes", subCluster.freeNodes, labels);
  sheet.put("subcluster_slots", subCluster.slots, labels);
  sheet.put("subcluster_usable_slots", subCluster.usableSlots, labels);
  sheet.put("subcluster_free_slots", subCluster.freeSlots, labels);
}

/** The measurements themselves are readings. */
function putLink(sheet: StateSheet, link: Link): void {
  const peer = link.to;
  for (const state of LINK_STATES) sheet.put("site_link_state", state === link.state, { peer, state });
  sheet.put("site_link_forecast_rtt_seconds", link.rttSeconds?.forecast, { peer });
  sheet.put("site_link_forecast_bytes_per_second", link.bytesPerSecond?.forecast, { peer });
}

function putProcess(sheet: StateSheet, { version, bus }: SiteStatus): void {
  const { user, system } = process.cpuUsage();
  sheet.put("head_info", 1, { version });
  sheet.put("head_start_time_seconds", Math.round(performance.timeOrigin) / 1000);
  sheet.put("head_cpu_seconds_total", (user + system) / 1e6);
  sheet.put("head_resident_memory_bytes", process.memoryUsage.rss());
  sheet.put("head_bus_up", bus.connected);
  for (const [cause, count] of Object.entries(bus.dropped)) sheet.put("head_dropped_messages_total", count, { cause });
}

function putWriteCounts(sheet: StateSheet, { receiver, queued, sent, failedRequests, dropped }: WriteCounts): void {
  sheet.put("head_remote_write_queued_samples", queued, { receiver });
  sheet.put("head_remote_write_sent_samples_total", sent, { receiver });
  sheet.put("head_remote_write_failed_requests_total", failedRequests, { receiver });
  for (const [cause, count] of Object.entries(dropped)) {
    sheet.put("head_remote_write_dropped_samples_total", count, { receiver, cause });
  }
}
