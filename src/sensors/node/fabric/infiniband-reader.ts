// The node's InfiniBand ports. Each file of a port is a command to the adapter's firmware, so a child reads them.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../../base/errors.ts";
import type { Machine } from "../machine.ts";
import { isActive, type Port, parseIbstat, parsePerfquery, portsInSysfs, SYSFS_PATTERNS } from "./infiniband-ports.ts";
import { PciBus, type PciCard } from "./pci-bus.ts";
import { Children, type NoReading, namesIn, noReading, SharedReading } from "./slow-reading.ts";

export type PortsReading = { readonly kind: "ports"; readonly at: number; readonly ports: readonly Port[] } | NoReading;

export const INFINIBAND_PACE_MS = 30_000;

// Mellanox, QLogic and Omni-Path, of the classes InfiniBand (two) and fabric controller.
const ADAPTER_IDS = "15b3|1077|1fc1|808624f";
const ADAPTER_CLASSES = ["0207", "0c06", "0208"];
const TOOL_TIMEOUT_MS = 10_000;

export class InfinibandReader {
  /** From sysfs, completed by the tools where it lacks something. */
  readonly usual: SharedReading<PortsReading>;
  /** From ibstat and perfquery alone. */
  readonly byTools: SharedReading<PortsReading>;
  private readonly kernel: Children;
  private readonly tools: Children;

  constructor(private readonly machine: Machine) {
    this.kernel = new Children(machine);
    this.tools = new Children(machine);
    const unreadable = (error: unknown): NoReading => ({ kind: "unreadable", cause: messageOf(error) });
    this.usual = new SharedReading(machine.clock, () => this.readSysfs().catch(unreadable));
    this.byTools = new SharedReading(machine.clock, () => this.askTools().catch(unreadable));
  }

  devices(): string[] {
    return namesIn(this.machine, "sys/class/infiniband");
  }

  adaptersWithoutDevice(): PciCard[] {
    const adapters = this.machine.shared(PciBus).cards(ADAPTER_IDS, ADAPTER_CLASSES);
    return adapters.filter(({ folder }) => !existsSync(join(folder, "infiniband")));
  }

  private async readSysfs(): Promise<PortsReading> {
    const files = await this.kernel.files("the InfiniBand driver", SYSFS_PATTERNS);
    if (!(files instanceof Map)) return files;
    const ports = portsInSysfs(files);
    // The tools know nothing about a recorded tree.
    if (this.machine.root !== "/") return { kind: "ports", at: this.machine.clock.monotonic(), ports };
    return ports.length === 0 ? this.askTools() : this.withCounters(ports);
  }

  private async askTools(): Promise<PortsReading> {
    const result = await this.tools.tool("ibstat", [], TOOL_TIMEOUT_MS);
    if (result.kind !== "exited" || result.status !== 0) return noReading("ibstat", result);
    return this.withCounters(parseIbstat(result.stdout));
  }

  private async withCounters(found: readonly Port[]): Promise<PortsReading> {
    const ports: Port[] = [];
    for (const port of found) {
      const lacking = Object.keys(port.counters).length === 0 && isActive(port) && !port.overEthernet;
      const words = ["-C", port.device, "-P", port.number];
      const result = lacking ? await this.tools.tool("perfquery", words, TOOL_TIMEOUT_MS) : undefined;
      ports.push(result?.kind === "exited" ? { ...port, counters: parsePerfquery(result.stdout) } : port);
    }
    return { kind: "ports", at: this.machine.clock.monotonic(), ports };
  }
}
