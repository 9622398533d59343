// GPUs on the PCI bus, numbered in its order. It wakes none of them: the details are what their driver already knows.

import { pciId } from "./adapters.ts";
import { labelled, type Probe } from "./probe.ts";
import type { Sheet } from "./sheet.ts";

const DEVICES = "/sys/bus/pci/devices";
const NVIDIA = "0x10de";
const AMD = "0x1002";
// Display controllers and processing accelerators.
const GPU_CLASS = /^0x(03|12)/;

export async function readGpus(probe: Probe, sheet: Sheet): Promise<void> {
  let count = 0;
  for (const address of await probe.names(DEVICES)) {
    const device = `${DEVICES}/${address}`;
    const vendor = await probe.text(`${device}/vendor`);
    if (vendor !== NVIDIA && vendor !== AMD) continue;
    if (!GPU_CLASS.test((await probe.text(`${device}/class`)) ?? "") || (await probe.has(`${device}/physfn`))) continue;
    const prefix = `gpu.${count++}`;
    sheet.put(`${prefix}.address`, address);
    sheet.put(`${prefix}.id`, await pciId(probe, device));
    const details = vendor === NVIDIA ? nvidiaDetails(probe, address) : amdDetails(probe, device);
    for (const [field, value] of Object.entries(details)) await sheet.read(`${prefix}.${field}`, value());
  }
  sheet.put("gpu.count", count);
}

type Details = Record<string, () => Promise<string | undefined>>;

function nvidiaDetails(probe: Probe, address: string): Details {
  const field = (label: string) => async () => {
    const information = await probe.text(`/proc/driver/nvidia/gpus/${address}/information`);
    if (information === undefined) throw new Error("NVIDIA's driver does not have this GPU");
    const value = labelled(information, label);
    // Without persistence mode, it knows these only while a program has the GPU open.
    if (value === "Unknown" || value?.includes("??")) throw new Error("the driver has not started this GPU");
    return value;
  };
  return { model: field("Model"), vbios: field("Video BIOS"), uuid: field("GPU UUID") };
}

function amdDetails(probe: Probe, device: string): Details {
  const file = (name: string) => async () => {
    if ((await probe.driverOf(device)) !== "amdgpu") throw new Error("amdgpu does not have this GPU");
    return await probe.text(`${device}/${name}`);
  };
  return { model: file("product_name"), vbios: file("vbios_version"), uuid: file("unique_id") };
}
