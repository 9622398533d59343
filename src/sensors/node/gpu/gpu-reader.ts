// The node's NVIDIA GPUs, as nvidia-smi reports them. One reading serves the sensor, the checks and the jobs' accounts.

import { type CommandResult, describeFailure } from "../../../base/command.ts";
import { messageOf } from "../../../base/errors.ts";
import { oneLine } from "../../../base/text.ts";
import { PciBus, type PciCard } from "../fabric/pci-bus.ts";
import { Children, type NoReading, namesIn, noReading, SharedReading } from "../fabric/slow-reading.ts";
import type { Machine } from "../machine.ts";
import { type Gpu, gpuOf, type Nvlinks, parseNvlinks } from "./gpu.ts";
import { parseReport } from "./smi-report.ts";

export type { Gpu } from "./gpu.ts";

export interface GpusFound {
  readonly kind: "gpus";
  readonly driver: string | undefined;
  readonly gpus: readonly Gpu[];
  /** Or why they are not known. */
  readonly nvlinks: readonly Nvlinks[] | string;
}

/** `lost`: a GPU is at fault. `failed`: nvidia-smi finds no GPU or no driver, as it also does where there is none. */
export type GpuReading = GpusFound | { readonly kind: "lost" | "failed"; readonly cause: string } | NoReading;

export const GPU_PACE_MS = 60_000;
export const GPU_TIMEOUT_MS = 30_000;

const NVIDIA = "10de";
const DISPLAY_CLASSES = ["0300", "0302"];
// From nvidia-smi's manual: power cables, an interrupt, the infoROM, and a GPU that has fallen off the bus.
const HARDWARE_STATUSES = [8, 10, 14, 15];
// No permission, and no library.
const NOT_ASKED_STATUSES = [4, 12];
const LOST = /^Unable to determine the device handle.*|^[^<\s].*GPU is lost.*/m;
const NOT_ALLOWED = /Insufficient Permissions|blocked by the operating system/i;

export class GpuReader {
  readonly reading: SharedReading<GpuReading>;
  timeoutMs = GPU_TIMEOUT_MS;
  private readonly children: Children;

  constructor(private readonly machine: Machine) {
    this.children = new Children(machine);
    this.reading = new SharedReading(machine.clock, () => this.take());
  }

  /** The last reading, without starting anything. Undefined if there is none, or if it failed. */
  latest(): readonly Gpu[] | undefined {
    const reading = this.reading.latest;
    return reading?.kind === "gpus" ? reading.gpus : undefined;
  }

  /** Those that NVIDIA's driver has, or should have. */
  cards(): PciCard[] {
    const cards = this.machine.shared(PciBus).cards(NVIDIA, DISPLAY_CLASSES);
    return cards.filter(({ driver }) => driver === undefined || driver === "nvidia");
  }

  /** Whether nvidia-smi is worth starting. Many sites install it on every node. */
  seemsPresent(): boolean {
    if ((this.latest()?.length ?? 0) > 0 || this.cards().length > 0) return true;
    return namesIn(this.machine, "proc/driver/nvidia/gpus").length > 0;
  }

  private async take(): Promise<GpuReading> {
    const reading = await this.query(["-q", "-x"]);
    if (reading.kind !== "unreadable") return reading;
    // Some drivers write XML that is not well formed.
    const second = await this.query(["-q"]);
    return second.kind === "gpus" || second.kind === "lost" ? second : reading;
  }

  private async query(words: readonly string[]): Promise<GpuReading> {
    const result = await this.smi(words);
    if (result.kind === "signalled") return { kind: "failed", cause: describeFailure("nvidia-smi", result) };
    if (result.kind !== "exited") return noReading("nvidia-smi", result);
    // Further on, a line could come from the name of a user's process.
    const [opening = ""] = result.stdout.split(/<process_name>|^ +Name +:/m, 1);
    const lost = LOST.exec(`${result.stderr}\n${opening}`)?.[0];
    if (lost !== undefined) return { kind: "lost", cause: `nvidia-smi says: ${oneLine(lost, 300)}` };
    const failure = result.status === 0 ? undefined : failureOf(result);
    try {
      const { driver, sections } = await parseReport(result.stdout);
      const gpus = sections.map(gpuOf);
      if (failure !== undefined && gpus.every(({ complaints }) => complaints.length === 0)) return failure;
      return { kind: "gpus", driver, gpus, nvlinks: await this.nvlinks() };
    } catch (error) {
      return failure ?? { kind: "unreadable", cause: messageOf(error) };
    }
  }

  private async nvlinks(): Promise<GpusFound["nvlinks"]> {
    const result = await this.smi(["nvlink", "-s"]);
    const links = result.kind === "exited" ? parseNvlinks(result.stdout) : [];
    if (links.length > 0 || (result.kind === "exited" && result.status === 0 && !result.stdout.trim())) return links;
    return describeFailure("nvidia-smi nvlink -s", result);
  }

  private smi(words: readonly string[]): Promise<CommandResult> {
    return this.children.tool("nvidia-smi", words, this.timeoutMs);
  }
}

function failureOf(result: Extract<CommandResult, { kind: "exited" }>): GpuReading {
  const cause = describeFailure("nvidia-smi", result);
  if (HARDWARE_STATUSES.includes(result.status)) return { kind: "lost", cause };
  return {
    kind: NOT_ASKED_STATUSES.includes(result.status) || NOT_ALLOWED.test(cause) ? "not-asked" : "failed",
    cause,
  };
}
