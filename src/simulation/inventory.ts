// The inventory of a simulated machine. A few are odd, and a rebooted one comes up with a newer Lustre client.

import { VERSION } from "../base/package.ts";
import type { InventoryReading } from "../contracts/inventory-reading.ts";
import type { Machine } from "./cluster.ts";

const USUAL = {
  "machine.vendor": "Simulated Systems",
  "machine.model": "SIM-1000",
  "bios.version": "2.4.1",
  "bmc.firmware": "7.10",
  "cpu.model": "Simulated CPU",
  "cpu.mhz": "2600",
  "cpu.microcode": "0x2b000603",
  "memory.size": "256 GiB",
  "disk.count": "1",
  "disk.0.model": "Simulated NVMe",
  "disk.0.size": "1920 GB",
  "disk.0.firmware": "1.3.0",
  "nic.eth0.driver": "ice",
  "nic.eth0.firmware": "4.40",
  "ib.mlx5_0.model": "MT4123",
  "ib.mlx5_0.firmware": "20.39.3560",
  "gpu.count": "0",
  "driver.ofed": "OFED-internal-24.10-1.1.4",
  "driver.lustre": "2.15.5",
  "mpi./usr/lib64/openmpi": "Open MPI 4.1.6",
  "batch.slurm": "24.11.5",
  "package.glibc": "2.34-125",
  "drover.version": VERSION,
};

/** By partition and number. The smallest demo has these nodes too. */
const ODD: Readonly<Record<string, Readonly<Record<string, string>>>> = {
  cpu3: { "bios.version": "2.1.0", "cpu.microcode": "0x2b000461" },
  cpu7: { "memory.size": "224 GiB" },
  cpu9: { "ib.mlx5_0.firmware": "20.31.1014" },
  cpu10: { "ib.mlx5_0.firmware": "20.31.1014" },
  gpu2: { "driver.nvidia": "535.183.01" },
};
const GPUS = 4;

export function inventoryOf({ name, partition }: Machine, rebooted: boolean): InventoryReading {
  const number = Number(name.slice(partition.length));
  const values: Record<string, string> = {
    ...USUAL,
    "machine.serial": `SIM-${name.toUpperCase()}`,
    "disk.0.serial": `NVME-${name.toUpperCase()}`,
    "address.eth0": `10.${partition === "cpu" ? 1 : 2}.${number >> 8}.${number & 255}/16`,
  };
  if (partition === "gpu") {
    Object.assign(values, { "machine.model": "SIM-4000G", "gpu.count": String(GPUS), "driver.nvidia": "550.127.08" });
    for (let index = 0; index < GPUS; index++) {
      values[`gpu.${index}.model`] = "Simulated GPU";
      values[`gpu.${index}.vbios`] = "96.00.74.00.01";
    }
  }
  if (rebooted) values["driver.lustre"] = "2.15.6";
  return { values: { ...values, ...ODD[`${partition}${number}`] }, unread: {}, packages: ["glibc"], settling: false };
}
