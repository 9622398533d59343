// What the site model knows and neither version of GLUE has an attribute for, as keys and values.

import type { SiteModel, SubCluster } from "../../contracts/site-model.ts";
import { whole } from "./entries.ts";

type Extras = Record<string, string | number | boolean | null>;

export function linkExtras({ links }: SiteModel): Extras {
  return Object.fromEntries(
    links.flatMap(({ to, state, rttSeconds, bytesPerSecond }) => [
      [`Link.${to}.State`, state],
      [`Link.${to}.RttSeconds`, rttSeconds?.latest ?? null],
      [`Link.${to}.ForecastRttSeconds`, rttSeconds?.forecast ?? null],
      [`Link.${to}.BytesPerSecond`, whole(bytesPerSecond?.latest ?? null)],
      [`Link.${to}.ForecastBytesPerSecond`, whole(bytesPerSecond?.forecast ?? null)],
    ]),
  );
}

export function subClusterExtras({ usage, host, benchmark, ...capacity }: SubCluster): Extras {
  return {
    UsableNodes: capacity.usableNodes,
    Slots: capacity.slots,
    UsableSlots: capacity.usableSlots,
    FreeSlots: capacity.freeSlots,
    GPUs: host.gpus,
    GPUModel: host.gpuModel,
    BenchmarkEstimated: benchmark.estimated,
    LoadOne: usage.loadOne,
    LoadFive: usage.loadFive,
    LoadFifteen: usage.loadFifteen,
    UserPercent: usage.userPercent,
    SystemPercent: usage.systemPercent,
    IdleBogomips: whole(usage.idleBogomips),
    MemoryAvailableBytes: whole(usage.memoryAvailableBytes),
    DiskBytes: whole(usage.diskBytes),
    DiskFreeBytes: whole(usage.diskFreeBytes),
    ReceiveBytesPerSecond: whole(usage.receiveBytesPerSecond),
    TransmitBytesPerSecond: whole(usage.transmitBytesPerSecond),
  };
}
