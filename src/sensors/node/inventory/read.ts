// One reading of a machine's inventory. It runs in a process of its own, since any part of it can hang in the kernel.

import { DeadlineError, systemClock, withDeadline } from "../../../base/clock.ts";
import { VERSION } from "../../../base/package.ts";
import { type InventoryReading, type InventoryWishes, SETTLING_MS } from "../../../contracts/inventory-reading.ts";
import { readAddresses, readInfiniband, readNics } from "./adapters.ts";
import { readBmc, readCpu, readDmi, readMemory } from "./board.ts";
import { readDisks } from "./disks.ts";
import { readGpus } from "./gpus.ts";
import { readMpi } from "./mpi.ts";
import { Probe } from "./probe.ts";
import { Sheet } from "./sheet.ts";
import { readBatchSystem, readDrivers, readPackages } from "./software.ts";

type Reader = (probe: Probe, sheet: Sheet, wishes: InventoryWishes) => Promise<void>;

/** Each with the keys that are unknown if it fails. */
const SECTIONS: readonly (readonly [Reader, ...string[]])[] = [
  [readDmi, "machine", "bios"],
  [readBmc, "bmc"],
  [readCpu, "cpu.model", "cpu.microcode", "cpu.vendor", "cpu.architecture", "cpu.mhz", "cpu.bogomips"],
  [readMemory, "memory"],
  [readDisks, "disk"],
  [readNics, "nic"],
  [readInfiniband, "ib"],
  [readAddresses, "address"],
  [readGpus, "gpu"],
  [readDrivers, "driver"],
  [readBatchSystem, "batch"],
  [readMpi, "mpi"],
  [readPackages, "package"],
];
const SECTION_DEADLINE_MS = 25_000;

/** `hung`: some read is still outstanding, and may keep the process from exiting. */
export async function readInventory(
  root: string,
  wishes: InventoryWishes,
  clock = systemClock,
): Promise<{ reading: InventoryReading; hung: boolean }> {
  const probe = new Probe(root);
  const sheet = new Sheet();
  const uptimeSeconds = Number.parseFloat((await probe.text("/proc/uptime").catch(() => undefined)) ?? "");
  let hung = false;
  sheet.put("drover.version", VERSION);
  const sections = SECTIONS.map(async ([read, ...keys]) => {
    try {
      await withDeadline(clock, SECTION_DEADLINE_MS, read(probe, sheet, wishes));
    } catch (error) {
      hung ||= error instanceof DeadlineError;
      for (const key of keys) sheet.miss(key, error);
    }
  });
  await Promise.all(sections);
  const settling = uptimeSeconds * 1000 < SETTLING_MS;
  return { reading: { ...sheet.contents(), packages: wishes.packages, settling }, hung };
}
