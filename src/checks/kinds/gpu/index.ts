// NVIDIA GPUs: all are there, answer, and report nothing wrong with their memory, links, clocks or fabric.

import { count, decimal, flag } from "../../../base/config-values.ts";
import { InputError } from "../../../base/errors.ts";
import { isRoot } from "../../../base/home.ts";
import { plural } from "../../../base/text.ts";
import type { PciCard } from "../../../sensors/node/fabric/pci-bus.ts";
import { namesIn, SAME_ROUND_MS } from "../../../sensors/node/fabric/slow-reading.ts";
import type { Gpu } from "../../../sensors/node/gpu/gpu.ts";
import { GPU_PACE_MS, GpuReader, type GpuReading } from "../../../sensors/node/gpu/gpu-reader.ts";
import type { Machine } from "../../../sensors/node/machine.ts";
import { blaming, type CheckFamily, checkKind, critical, notPresent, ok, type Verdict } from "../../check-kind.ts";
import { timeout } from "../../limits.ts";
import { gravest, withoutReading } from "../fabric/findings.ts";
import { processCheck } from "../process.ts";
import { failingGpus, type GpuLimits, gpuFaults, nvlinkFaults } from "./gpu-faults.ts";

interface Wanted extends GpuLimits {
  readonly count?: number;
  readonly required?: boolean;
}

const gpuCheck = checkKind(
  "gpu",
  () => ({
    count: count.optional(),
    required: flag.optional(),
    optional: flag.optional(),
    max_uncorrected: count.optional(),
    max_retired_pages: count.optional(),
    max_temperature: decimal.optional(),
    pcie_width: count.optional(),
    nvlinks: count.optional(),
    fabric_manager: flag.optional(),
    timeout: timeout.optional(),
  }),
  (wanted) => {
    if (wanted.optional && wanted.required) throw new InputError("GPUs cannot be both optional and required");
    const manager = wanted.fabric_manager
      ? processCheck.logic(processCheck.schema().parse({ id: "gpu", check: "process", name: "nv-fabricmanager" }))
      : undefined;
    return {
      ...manager,
      pace: { everyMs: GPU_PACE_MS },
      subject: { blames: "gpus", service: wanted.fabric_manager ? "nv-fabricmanager" : undefined },
      start(surroundings, control) {
        const { machine } = surroundings;
        const reader = machine.shared(GpuReader);
        const judgeManager = manager?.start(surroundings, control);
        if (wanted.timeout !== undefined) reader.timeoutMs = wanted.timeout;
        return () => {
          if (wanted.optional && !reader.seemsPresent()) return notPresent("GPU");
          return reader.reading.get(SAME_ROUND_MS).then(async (reading) => {
            const verdict = judge(reading, wanted, machine);
            if (reading.kind !== "gpus") return verdict;
            const whole = judgeManager ? gravest([verdict, await judgeManager()], verdict.message) : verdict;
            return blaming(whole, () => ({ gpus: failingGpus(reading, wanted) }));
          });
        };
      },
    };
  },
);

function judge(reading: GpuReading, wanted: Wanted, machine: Machine): Verdict {
  const reader = machine.shared(GpuReader);
  const cards = reader.cards();
  const demanded = wanted.required || (wanted.count ?? 0) > 0;
  switch (reading.kind) {
    case "gpus": {
      const { gpus } = reading;
      const findings = [
        ...miscount(gpus.length, wanted),
        ...(wanted.optional && !seesAllCards(machine, cards) ? [] : unlisted(cards, gpus)),
        ...gpus.flatMap((gpu) => gpuFaults(gpu, wanted)),
        ...nvlinkFaults(reading, wanted),
      ];
      return gpus.length + findings.length === 0 ? notPresent("GPU") : gravest(findings, summary(gpus));
    }
    case "lost":
      return critical(reading.cause);
    case "failed": {
      if (!demanded && !reader.seemsPresent()) return notPresent("GPU");
      // In a container, or in a job that was given no GPU, nvidia-smi fails although all is well.
      const driverless = cards.length > 0 && cards.every(({ driver }) => driver === undefined);
      const doubtful = wanted.optional && !driverless && !seesAllCards(machine, cards);
      return doubtful ? ok(`not checked: ${reading.cause}`) : critical(reading.cause);
    }
    case "not-asked":
      if (reader.seemsPresent() || !reading.cause.endsWith("not installed")) break;
      return demanded ? critical(`there is no GPU on the PCI bus, and ${reading.cause}`) : notPresent("GPU");
  }
  return withoutReading(reading, wanted.optional);
}

function miscount(found: number, { count: expected, required }: Wanted): Verdict[] {
  if (expected === undefined) return required && found === 0 ? [critical("found no GPU")] : [];
  return found === expected ? [] : [critical(`found ${plural(found, "GPU")} (expected ${expected})`)];
}

/** A container has the device files of its own GPUs alone, and a user's job may open only its own. */
function seesAllCards(machine: Machine, cards: readonly PciCard[]): boolean {
  if (!isRoot() || cards.length === 0) return false;
  return namesIn(machine, "dev").filter((name) => /^nvidia\d+$/.test(name)).length >= cards.length;
}

function unlisted(cards: readonly PciCard[], gpus: readonly Gpu[]): Verdict[] {
  if (gpus.length >= cards.length) return [];
  // nvidia-smi writes the domain with eight digits, and the kernel with four.
  const listed = gpus.map(({ address }) => address.toLowerCase());
  const missing = cards.map(({ address }) => address).filter((address) => !listed.some((own) => own.endsWith(address)));
  return [
    critical(`nvidia-smi lists ${gpus.length} of ${cards.length} GPUs on the PCI bus, not ${missing.join(", ")}`),
  ];
}

function summary(gpus: readonly Gpu[]): string {
  const models = [...new Set(gpus.flatMap(({ model }) => model ?? []))].join(", ");
  const narrow = gpus
    .filter(({ pcieWidth = 0, pcieMaxWidth = 0 }) => pcieWidth > 0 && pcieWidth < pcieMaxWidth)
    .map((gpu) => `; GPU ${gpu.index} uses ${gpu.pcieWidth} of its ${gpu.pcieMaxWidth} PCIe lanes`);
  return `${plural(gpus.length, "GPU")}${models === "" ? "" : `: ${models}`}${narrow.join("")}`;
}

export const GPU_CHECKS: CheckFamily = { kinds: [gpuCheck], defaults: [{ id: "gpu", check: "gpu", optional: true }] };
