// A node as its agent describes it, in the form in which any monitor's nodes are given.

import type { MpiInstallation, NodeHardware, ObservedNode } from "../../contracts/observed.ts";
import type { Facts } from "../../contracts/readings.ts";

export interface AgentReport {
  readonly name: string;
  readonly silent: boolean;
  readonly readings: Readonly<Record<string, number>>;
  readonly facts: Facts;
  readonly inventory: Readonly<Record<string, string>>;
}

/** The readings that a summary is made from. */
export const SUMMARISED_GROUPS = ["cpu", "load", "memory", "filesystem", "network"];

const DISK_TYPES = /^(ext\d|xfs|btrfs|zfs|f2fs|bcachefs|jfs|reiserfs|vfat|exfat|ntfs3)$/;
const INSTALLATION = /^(Open MPI|Intel MPI|\w+) (.+)$/;

export function agentNode({ name, silent, readings, facts, inventory }: AgentReport): ObservedNode {
  return {
    name,
    stale: silent,
    readings: withoutOtherMounts(readings, ownDisks(facts)),
    hardware: hardwareOf(facts, inventory),
  };
}

/** One mount of each local disk. What is shared, or lies in memory, is not the node's disk. */
function ownDisks(facts: Facts): Set<string> {
  const bySource = new Map<string, string>();
  for (const [key, description] of Object.entries(facts)) {
    const [type = "", source = ""] = key.startsWith("mounts./") ? description.split(" ") : [];
    const isDisk = DISK_TYPES.test(type) || (key === "mounts./" && type === "overlay");
    // The data sets of a ZFS pool share its space.
    const device = type === "zfs" ? source.replace(/\/.*/, "") : source;
    if (isDisk && !bySource.has(device)) bySource.set(device, key.slice("mounts.".length));
  }
  return new Set(bySource.values());
}

function withoutOtherMounts(readings: AgentReport["readings"], disks: ReadonlySet<string>): AgentReport["readings"] {
  const kept: Record<string, number> = {};
  for (const series of Object.keys(readings)) {
    const isOther = series.startsWith("filesystem.") && !disks.has(series.slice(series.indexOf("{") + 1, -1));
    if (!isOther) kept[series] = readings[series] ?? 0;
  }
  return kept;
}

function hardwareOf(facts: Facts, inventory: AgentReport["inventory"]): NodeHardware {
  const number = (text = ""): number | undefined => Number.parseFloat(text) || undefined;
  const gib = number(inventory["memory.size"]);
  return {
    cpuModel: inventory["cpu.model"],
    cpuVendor: inventory["cpu.vendor"],
    cpuMhz: number(inventory["cpu.mhz"]),
    bogomips: number(inventory["cpu.bogomips"]),
    logicalCpus: number(facts["cpu.threads"]),
    sockets: number(facts["cpu.sockets"]),
    cores: number(facts["cpu.cores"]),
    memoryBytes: gib && gib * 2 ** 30,
    architecture: inventory["cpu.architecture"],
    ...systemOf(facts["system.os"]),
    kernel: facts["system.kernel"],
    gpus: number(inventory["gpu.count"]),
    gpuModel: inventory["gpu.0.model"],
    mpi: mpiOf(inventory),
  };
}

/** From such as "Debian GNU/Linux 12 (bookworm)" or "Ubuntu 22.04.3 LTS". */
function systemOf(prettyName: string | undefined): Pick<NodeHardware, "osName" | "osRelease"> {
  const [, name = prettyName, osRelease] = /^(.+?) v?(\d[\d.]*)/.exec(prettyName ?? "") ?? [];
  return { osName: name?.replace(/ (GNU\/)?Linux$/, ""), osRelease };
}

/** Undefined before the first inventory. */
function mpiOf(inventory: AgentReport["inventory"]): MpiInstallation[] | undefined {
  if (inventory["drover.version"] === undefined) return undefined;
  const keys = Object.keys(inventory).filter((key) => key.startsWith("mpi."));
  return keys.flatMap((key) => {
    const [, title, version] = INSTALLATION.exec(inventory[key] ?? "") ?? [];
    if (title === undefined) return [];
    return { flavour: title.replace(" ", "").toUpperCase(), version: version?.replace(" Update ", ".") };
  });
}
