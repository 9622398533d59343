// The machine itself: its maker's data, its BMC, CPUs and memory.

import { machine } from "node:os";
import { labelled, type Probe } from "./probe.ts";
import type { Sheet } from "./sheet.ts";

const DMI_FILES = {
  "machine.vendor": "sys_vendor",
  "machine.model": "product_name",
  "machine.serial": "product_serial",
  "machine.board.model": "board_name",
  "machine.board.serial": "board_serial",
  "bios.vendor": "bios_vendor",
  "bios.version": "bios_version",
  "bios.date": "bios_date",
};
const MEASURED_STEP_MHZ = 50;

export async function readDmi(probe: Probe, sheet: Sheet): Promise<void> {
  for (const [key, file] of Object.entries(DMI_FILES)) await sheet.read(key, probe.text(`/sys/class/dmi/id/${file}`));
}

/** The kernel's IPMI driver asks the BMC, for any user. */
export async function readBmc(probe: Probe, sheet: Sheet): Promise<void> {
  const [file] = await probe.expand("/sys/devices/platform/ipmi_bmc.*/firmware_revision");
  if (file !== undefined) sheet.put("bmc.firmware", await probe.text(file));
}

export async function readCpu(probe: Probe, sheet: Sheet): Promise<void> {
  const info = await probe.text("/proc/cpuinfo");
  if (!info) throw new Error("there is no /proc/cpuinfo");
  // Arm gives only numbers, and POWER calls it `cpu`.
  const armPart = labelled(info, "CPU part");
  const arm = armPart && `implementer ${labelled(info, "CPU implementer")}, part ${armPart}`;
  const model = (labelled(info, "model name") ?? labelled(info, "cpu") ?? arm)?.replace(/\s+/g, " ");
  sheet.put("cpu.model", model);
  sheet.put("cpu.vendor", labelled(info, "vendor_id"));
  sheet.put("cpu.architecture", (await probe.text("/proc/sys/kernel/arch")) ?? machine());
  sheet.put("cpu.mhz", await nominalMhz(probe, info, model));
  // The kernel measures it anew at each boot.
  const bogomips = Number(labelled(info, "bogomips") ?? labelled(info, "BogoMIPS"));
  if (bogomips > 0) sheet.put("cpu.bogomips", Number(bogomips.toPrecision(2)));
  const revisions = new Set([...info.matchAll(/^microcode\s*: *(\S+)/gm)].map(([, revision]) => revision));
  sheet.put("cpu.microcode", [...revisions].sort().join(", "));
}

/** The speed that it is sold at. `cpu MHz` follows the load, except in a virtual machine. */
async function nominalMhz(probe: Probe, info: string, model = ""): Promise<number | undefined> {
  const stated = async (file: string): Promise<number> =>
    Number(await probe.text(`/sys/devices/system/cpu/cpu0/${file}`).catch(() => undefined));
  const isVirtual = /^flags.* hypervisor\b/m.test(info);
  const candidates = [
    Number(/@ ([\d.]+) ?GHz/.exec(model)?.[1]) * 1000,
    (await stated("cpufreq/base_frequency")) / 1000,
    await stated("acpi_cppc/nominal_freq"),
    (await stated("cpufreq/cpuinfo_max_freq")) / 1000,
    isVirtual ? Math.round(Number(labelled(info, "cpu MHz")) / MEASURED_STEP_MHZ) * MEASURED_STEP_MHZ : 0,
  ];
  return candidates.map(Math.round).find((mhz) => mhz > 0);
}

export async function readMemory(probe: Probe, sheet: Sheet): Promise<void> {
  // MemTotal leaves out what the kernel reserves, which differs between kernels and between boots.
  const blockBytes = Number.parseInt((await probe.text("/sys/devices/system/memory/block_size_bytes")) ?? "", 16);
  const blocks = (await probe.names("/sys/devices/system/memory")).filter((name) => /^memory\d+$/.test(name));
  const usableBytes = Number.parseInt(labelled(await probe.text("/proc/meminfo"), "MemTotal") ?? "", 10) * 1024;
  const bytes = blockBytes * blocks.length || usableBytes;
  if (!bytes) throw new Error("/proc/meminfo gives no MemTotal");
  sheet.put("memory.size", `${Math.max(1, Math.round(bytes / 2 ** 30))} GiB`);
}
