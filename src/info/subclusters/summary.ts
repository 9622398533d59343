// What is published of a group of nodes, or of a cluster that is known only by its totals.

import type { MpiInstallation, NodeHardware, ObservedTotals } from "../../contracts/observed.ts";
import type { SubCluster } from "../../contracts/site-model.ts";
import { capacityOf } from "../model/capacity.ts";
import type { Member } from "../model/members.ts";
import { commonestOf, known, leastOf } from "../model/statistics.ts";
import type { HostSettings } from "../settings.ts";
import { benchmarkOf } from "./benchmark.ts";
import { softwareOf } from "./software.ts";
import { usageFrom, usageOf } from "./usage.ts";

export function summarise(
  name: string,
  members: readonly Member[],
  settings: HostSettings,
  assumedMpi: readonly MpiInstallation[] = [],
): SubCluster {
  const host = hostOf(members, settings);
  const found = known(members.map(({ hardware }) => hardware.mpi));
  const isAssumed = found.length === 0 && members.every(({ inBatch }) => inBatch);
  return {
    name,
    totalsOnly: false,
    ...capacityOf(members),
    host,
    usage: usageOf(members),
    benchmark: benchmarkOf(host, settings.benchmark),
    ...softwareOf(isAssumed ? [assumedMpi] : found, settings),
  };
}

/** Amounts are the least that any node has, since jobs are matched against them. */
function hostOf(members: readonly Member[], settings: HostSettings): SubCluster["host"] {
  const usual = <Key extends keyof NodeHardware>(key: Key) => commonestOf(members.map(({ hardware }) => hardware[key]));
  const least = (key: "cores" | "sockets" | "gpus") => leastOf(members.map(({ hardware }) => hardware[key]));
  const gpus = least("gpus") ?? 0;
  return {
    cpuModel: usual("cpuModel") ?? null,
    cpuVendor: usual("cpuVendor") ?? null,
    cpuMhz: usual("cpuMhz") ?? null,
    bogomips: usual("bogomips") ?? null,
    logicalCpus: leastOf(members.map(({ slots }) => slots || undefined)),
    cores: least("cores"),
    sockets: least("sockets"),
    memoryBytes: leastOf(members.map(({ memoryBytes }) => memoryBytes)),
    swapBytes: leastOf(members.map(({ swapBytes }) => swapBytes)),
    architecture: usual("architecture") ?? null,
    // The batch system calls them all Linux.
    osName:
      commonestOf(members.map(({ hardware }) => hardware.osRelease && hardware.osName)) ?? usual("osName") ?? null,
    osRelease: usual("osRelease") ?? null,
    kernel: usual("kernel") ?? null,
    gpus,
    gpuModel: gpus > 0 ? (usual("gpuModel") ?? null) : null,
    outboundIp: settings.outbound_ip ?? true,
    inboundIp: settings.inbound_ip ?? false,
  };
}

/** Its typical node is the mean of those that are up. */
export function summariseTotals(
  name: string,
  { hostsUp, hostsDown, readings, meanCpuMhz, stale }: ObservedTotals,
  settings: HostSettings,
  takesJobs: boolean,
): SubCluster {
  const usable = takesJobs && !stale;
  const mean = (series: string): number | null => {
    const { sum = 0, count = 0 } = readings[series] ?? {};
    return count > 0 ? Math.round(sum / count) : null;
  };
  const host = {
    ...hostOf([], settings),
    cpuMhz: meanCpuMhz ? Math.round(meanCpuMhz) : null,
    logicalCpus: mean("cpu.count"),
    memoryBytes: mean("memory.total_bytes"),
    swapBytes: mean("memory.swap_total_bytes"),
  };
  const slots = Math.round(readings["cpu.count"]?.sum ?? 0);
  const usableSlots = usable && hostsUp > 0 ? slots : 0;
  return {
    name,
    totalsOnly: true,
    hostlist: "",
    nodes: hostsUp + hostsDown,
    usableNodes: usable ? hostsUp : 0,
    freeNodes: 0,
    slots,
    usableSlots,
    freeSlots: Math.max(0, usableSlots - Math.round(readings["load.one"]?.sum ?? 0)),
    host,
    usage: usageFrom(stale ? {} : readings),
    benchmark: benchmarkOf(host, settings.benchmark),
    ...softwareOf([], settings),
  };
}
