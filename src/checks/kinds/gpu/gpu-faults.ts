// What is wrong with the GPUs that nvidia-smi has described.

import { plural } from "../../../base/text.ts";
import type { Gpu, Nvlinks } from "../../../sensors/node/gpu/gpu.ts";
import type { GpusFound } from "../../../sensors/node/gpu/gpu-reader.ts";
import { critical, unknown, type Verdict, warning } from "../../check-kind.ts";

export interface GpuLimits {
  readonly max_uncorrected?: number;
  readonly max_retired_pages?: number;
  readonly max_temperature?: number;
  readonly pcie_width?: number;
  readonly nvlinks?: number;
  /** Only certain faults are reported. */
  readonly optional?: boolean;
}

// NVIDIA takes a GPU back once it has retired 60 pages; its table holds 64.
const USUAL_MAX_RETIRED_PAGES = 59;

export function gpuFaults(gpu: Gpu, limits: GpuLimits): Verdict[] {
  const { max_uncorrected = 0, max_retired_pages = USUAL_MAX_RETIRED_PAGES, max_temperature, pcie_width } = limits;
  const { uncorrectedErrors = 0, retiredPages = 0, celsius, pcieWidth } = gpu;
  const name = `GPU ${gpu.index}`;
  const faults = [...gpu.complaints];
  if (uncorrectedErrors > max_uncorrected) {
    faults.push(`has had ${plural(uncorrectedErrors, "uncorrected ECC error")} (limit ${max_uncorrected})`);
  }
  if (retiredPages > max_retired_pages) {
    faults.push(`has retired ${plural(retiredPages, "page")} of memory (limit ${max_retired_pages})`);
  }
  if (gpu.slowdown !== undefined) faults.push(`is slowed down by its hardware because of ${gpu.slowdown}`);
  const doubts: Verdict[] = [];
  if (max_temperature !== undefined) {
    if (celsius === undefined) doubts.push(unknown(`${name} reports no temperature`));
    else if (celsius > max_temperature) faults.push(`is at ${celsius} C (limit ${max_temperature} C)`);
  }
  if (pcie_width !== undefined) {
    if (pcieWidth === undefined) doubts.push(unknown(`${name} reports no PCIe width`));
    else if (pcieWidth < pcie_width) faults.push(`has a PCIe link of x${pcieWidth} (minimum x${pcie_width})`);
  }
  if (gpu.warm && !limits.optional) doubts.push(warning(`${name} is slowed down by its driver because of heat`));
  return faults.length === 0 ? doubts : [critical(`${name} (${gpu.address}) ${faults.join(" and ")}`)];
}

/** The PCI addresses, as the kernel writes them, of those with a fault of their own or too few links. */
export function failingGpus({ gpus, nvlinks }: GpusFound, limits: GpuLimits): string[] {
  const lacksLinks = ({ index }: Gpu): boolean =>
    typeof nvlinks !== "string" &&
    (nvlinks.find((links) => links.index === index)?.active ?? 0) < (limits.nvlinks ?? 0);
  return gpus
    .filter((gpu) => lacksLinks(gpu) || gpuFaults(gpu, limits).some(({ status }) => status === "critical"))
    .map(({ address }) => address.toLowerCase().replace(/^0000(?=[\da-f]{4}:)/, ""));
}

export function nvlinkFaults({ gpus, nvlinks }: GpusFound, { nvlinks: least, optional }: GpuLimits): Verdict[] {
  if (typeof nvlinks === "string") return least === undefined ? [] : [unknown(nvlinks)];
  const has = (index: number, active: number): string => `GPU ${index} has ${plural(active, "active NVLink")}`;
  if (least !== undefined) {
    const indexes = new Set([...gpus, ...nvlinks].map(({ index }) => index));
    return [...indexes].flatMap((index) => {
      const active = nvlinks.find((links) => links.index === index)?.active ?? 0;
      return active < least ? [critical(`${has(index, active)} (minimum ${least})`)] : [];
    });
  }
  // A card may lack a bridge, and MIG turns the links off, so without a number this is only a doubt.
  if (optional) return [];
  const judged = nvlinks.filter(({ index }) => !gpus[index]?.partitioned);
  return judged.flatMap((links) => {
    const most = mostLinks(links.model, judged);
    return links.active < most ? [warning(`${has(links.index, links.active)} (others of its model have ${most})`)] : [];
  });
}

function mostLinks(model: string, all: readonly Nvlinks[]): number {
  return Math.max(...all.filter((links) => links.model === model).map(({ active }) => active));
}
