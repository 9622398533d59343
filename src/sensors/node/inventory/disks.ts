// Fixed disks. The kernel's names for them can swap at a boot, so they are numbered by model, size and serial.

import type { Probe } from "./probe.ts";
import type { Sheet } from "./sheet.ts";

type Disk = Record<"model" | "size" | "serial" | "firmware", string | undefined>;

const SECTOR_BYTES = 512;
const VPD_HEADER_BYTES = 4;

/** One disk that cannot be read would shift the others' numbers, so it fails them all. */
export async function readDisks(probe: Probe, sheet: Sheet): Promise<void> {
  const disks: Disk[] = [];
  for (const name of await probe.names("/sys/block")) {
    const disk = await describe(probe, `/sys/block/${name}`);
    if (disk) disks.push(disk);
  }
  const rank = ({ model, size, serial, firmware }: Disk): string => [model, size, serial, firmware].join("\n");
  disks.sort((a, b) => Number(rank(a) > rank(b)) - Number(rank(a) < rank(b)));
  sheet.put("disk.count", disks.length);
  for (const [index, disk] of disks.entries()) {
    for (const [field, value] of Object.entries(disk)) sheet.put(`disk.${index}.${field}`, value);
  }
}

async function describe(probe: Probe, folder: string): Promise<Disk | undefined> {
  const read = (file: string): Promise<string | undefined> => probe.text(`${folder}/${file}`);
  if (!(await probe.has(`${folder}/device`))) return undefined;
  const sectors = Number(await read("size"));
  if (!sectors || (await read("removable")) === "1" || (await read("hidden")) === "1") return undefined;
  // Many a SCSI or virtual disk has the file, and fails to read it.
  const page = await probe.bytes(`${folder}/device/vpd_pg80`).catch(() => undefined);
  const virtual = await read("serial").catch(() => undefined);
  return {
    model: await read("device/model"),
    size: `${Math.round((sectors * SECTOR_BYTES) / 1e9)} GB`,
    serial: (await read("device/serial")) ?? page?.subarray(VPD_HEADER_BYTES).toString("latin1") ?? virtual,
    firmware: (await read("device/firmware_rev")) ?? (await read("device/rev")),
  };
}
