// The cards of a vendor on the PCI bus, whether or not a driver has taken them.

import { existsSync, readFileSync, readlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { readFileIfPresent } from "../../../base/files.ts";
import type { Machine } from "../machine.ts";
import { namesIn } from "./slow-reading.ts";

const DEVICES = "sys/bus/pci/devices";
const LOOK_AGAIN_MS = 600_000;
const LENT_TO_A_GUEST = /^(vfio.pci|pci-stub|pciback|.*_vfio_pci)$/;

export interface PciCard {
  readonly address: string;
  readonly folder: string;
  readonly driver: string | undefined;
}

export class PciBus {
  private readonly found = new Map<string, { at: number; addresses: string[] }>();

  constructor(private readonly machine: Machine) {}

  /** `ids` matches the start of vendor and device, as in 10de2330. Virtual functions and guests' cards are left out. */
  cards(ids: string, classes: readonly string[]): PciCard[] {
    const now = this.machine.clock.monotonic();
    let known = this.found.get(ids);
    if (known === undefined || now - known.at >= LOOK_AGAIN_MS) {
      known = { at: now, addresses: this.scan(ids, classes) };
      this.found.set(ids, known);
    }
    return known.addresses
      .map((address) => {
        const folder = join(this.machine.root, DEVICES, address);
        return { address, folder, driver: driverOf(folder) };
      })
      .filter(({ driver }) => !LENT_TO_A_GUEST.test(driver ?? ""));
  }

  private scan(ids: string, classes: readonly string[]): string[] {
    // This one file spares most machines a visit to hundreds of folders.
    const summary = readFileIfPresent(join(this.machine.root, "proc/bus/pci/devices"));
    if (summary !== undefined && !new RegExp(`^\\w+\\t(${ids})`, "m").test(summary)) return [];
    const wanted = new RegExp(`^(${ids})`);
    return namesIn(this.machine, DEVICES).filter((address) => {
      const folder = join(this.machine.root, DEVICES, address);
      if (!classes.includes(hexIn(folder, "class").slice(0, 4))) return false;
      return wanted.test(hexIn(folder, "vendor") + hexIn(folder, "device")) && !existsSync(join(folder, "physfn"));
    });
  }
}

function hexIn(folder: string, name: string): string {
  try {
    return readFileSync(join(folder, name), "utf8").trim().slice(2);
  } catch {
    return "";
  }
}

function driverOf(folder: string): string | undefined {
  try {
    return basename(readlinkSync(join(folder, "driver")));
  } catch {
    return undefined;
  }
}
