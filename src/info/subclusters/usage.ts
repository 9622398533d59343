// Load, CPU time, memory, disk and network of a sub-cluster.

import type { ObservedTotals } from "../../contracts/observed.ts";
import type { SubCluster } from "../../contracts/site-model.ts";
import type { Member } from "../model/members.ts";
import { hundredths, totalOf } from "../model/statistics.ts";

type Usage = SubCluster["usage"];
type Sums = ObservedTotals["readings"];

// What passes these also passes the ports below them, or never leaves the node.
const STACKED_INTERFACE = /^network\.\w+\{(lo\}|bond|team|br|virbr|docker|vlan|.*\.\d+\})/;

/** Over the nodes that are heard now. */
export function usageOf(members: readonly Member[]): Usage {
  const sums: Record<string, { sum: number; count: number }> = {};
  for (const { readings } of members) {
    for (const series of Object.keys(readings)) {
      sums[series] ??= { sum: 0, count: 0 };
      sums[series].sum += readings[series] ?? 0;
      sums[series].count += 1;
    }
  }
  const idleBogomips = totalOf(members.map(idleBogomipsOf));
  return { ...usageFrom(sums), idleBogomips: idleBogomips && Math.round(idleBogomips) };
}

export function idleBogomipsOf({ usable, hardware, readings }: Member): number | undefined {
  const busy = readings["cpu.busy_percent"];
  if (hardware.bogomips === undefined) return undefined;
  if (!usable || busy === undefined) return 0;
  return hardware.bogomips * (readings["cpu.count"] ?? 1) * (1 - busy / 100);
}

export function usageFrom(sums: Sums): Usage {
  const mean = (series: string): number | null => {
    const { sum = 0, count = 0 } = sums[series] ?? {};
    return count > 0 ? hundredths(sum / count) : null;
  };
  const total = (metric: string): number | null => {
    const isOfMetric = (series: string): boolean => series === metric || series.startsWith(`${metric}{`);
    const counted = Object.keys(sums).filter((series) => isOfMetric(series) && !STACKED_INTERFACE.test(series));
    return totalOf(counted.map((series) => sums[series]?.sum));
  };
  const busy = mean("cpu.busy_percent");
  return {
    loadOne: mean("load.one"),
    loadFive: mean("load.five"),
    loadFifteen: mean("load.fifteen"),
    userPercent: mean("cpu.user_percent"),
    systemPercent: mean("cpu.system_percent"),
    idlePercent: busy === null ? null : hundredths(100 - busy),
    memoryBytes: total("memory.total_bytes"),
    memoryAvailableBytes: total("memory.available_bytes"),
    diskBytes: total("filesystem.size_bytes"),
    diskFreeBytes: total("filesystem.free_bytes"),
    receiveBytesPerSecond: total("network.receive_bytes_per_second"),
    transmitBytesPerSecond: total("network.transmit_bytes_per_second"),
    idleBogomips: null,
  };
}
