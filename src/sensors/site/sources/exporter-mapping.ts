// node_exporter's usual metrics in Drover's names and units. A counter stands for its growth in a second.

import { compileFormula, extendMapping, type Mapping, type MappingRow } from "./mapping.ts";

type Row = [name: string, from: string, more?: Omit<MappingRow, "name" | "from">];

const cpuShare = (modes: string): string => `100 * 'node_cpu_seconds_total{mode=${modes}}' / node_cpu_seconds_total`;
const memory = (name: string): string => `node_memory_${name}_bytes`;
const AVAILABLE = `(${memory("MemAvailable")} ?: (${["MemFree", "Buffers", "Cached"].map(memory).join(" + ")}))`;
const USED = `(${memory("MemTotal")} - ${AVAILABLE})`;
// The counter and the clock are not read at the same instant.
const timeShare = (seconds: string): string => `${seconds} < 1 ? 100 * ${seconds} : 100`;
const pressure = (name: string): string => timeShare(`node_pressure_${name}_seconds_total`);

const filesystem = (name: string): string =>
  `'node_filesystem_${name}{fstype!=squashfs|ramfs|fuse.lxcfs|rootfs,mountpoint!=/run|/run/*|/var/lib/docker/*}'`;
const FILLED = `(${filesystem("size_bytes")} - ${filesystem("free_bytes")})`;
// A mount that is stacked on another has two series.
const BY_MOUNT = { by: "mountpoint", join: "max" } as const;

const disk = (name: string): string => `'node_disk_${name}_total{device!=zram*|sr*}'`;
const network = (name: string): string => `'node_network_${name}_total{device!=lo|veth*}'`;
const BY_DEVICE = { by: "device" };

const BUILT_IN: readonly Row[] = [
  ["cpu.count", "'node_cpu_seconds_total{mode=idle}'", { join: "count" }],
  ["cpu.busy_percent", cpuShare("user|nice|system|irq|softirq|steal")],
  ["cpu.user_percent", cpuShare("user|nice")],
  ["cpu.system_percent", cpuShare("system|irq|softirq")],
  ["cpu.iowait_percent", cpuShare("iowait")],
  ["cpu.steal_percent", cpuShare("steal")],
  ["load.one", "node_load1"],
  ["load.five", "node_load5"],
  ["load.fifteen", "node_load15"],
  ["memory.total_bytes", memory("MemTotal")],
  ["memory.available_bytes", AVAILABLE],
  ["memory.used_bytes", USED],
  ["memory.used_percent", `100 * ${USED} / ${memory("MemTotal")}`],
  ["memory.swap_total_bytes", memory("SwapTotal")],
  ["memory.swap_used_bytes", `${memory("SwapTotal")} - ${memory("SwapFree")}`],
  ["pressure.cpu_some_percent", pressure("cpu_waiting")],
  ["pressure.memory_some_percent", pressure("memory_waiting")],
  ["pressure.memory_full_percent", pressure("memory_stalled")],
  ["pressure.io_some_percent", pressure("io_waiting")],
  ["pressure.io_full_percent", pressure("io_stalled")],
  ["filesystem.size_bytes", filesystem("size_bytes"), BY_MOUNT],
  ["filesystem.used_bytes", FILLED, BY_MOUNT],
  ["filesystem.free_bytes", filesystem("avail_bytes"), BY_MOUNT],
  ["filesystem.used_percent", `100 * ${FILLED} / (${FILLED} + ${filesystem("avail_bytes")})`, BY_MOUNT],
  ["filesystem.inodes", filesystem("files"), BY_MOUNT],
  ["filesystem.free_inodes", filesystem("files_free"), BY_MOUNT],
  ["filesystem.inodes_used_percent", `100 - 100 * ${filesystem("files_free")} / ${filesystem("files")}`, BY_MOUNT],
  ["filesystem.read_only", filesystem("readonly"), BY_MOUNT],
  ["disk.read_bytes_per_second", disk("read_bytes"), BY_DEVICE],
  ["disk.write_bytes_per_second", disk("written_bytes"), BY_DEVICE],
  ["disk.busy_percent", timeShare(disk("io_time_seconds")), BY_DEVICE],
  ["network.receive_bytes_per_second", network("receive_bytes"), BY_DEVICE],
  ["network.transmit_bytes_per_second", network("transmit_bytes"), BY_DEVICE],
  ["network.errors_per_second", `${network("receive_errs")} + ${network("transmit_errs")}`, BY_DEVICE],
  ["system.uptime_seconds", "floor(node_time_seconds - node_boot_time_seconds)"],
  ["system.running_processes", "node_procs_running"],
  ["hardware.cpu_model", "node_cpu_info", { label: "model_name" }],
  ["hardware.cpu_vendor", "node_cpu_info", { label: "vendor" }],
  ["hardware.cpu_mhz", "node_cpu_frequency_max_hertz / 1e6", { join: "max" }],
  ["hardware.architecture", "node_uname_info", { label: "machine" }],
  ["hardware.kernel", "node_uname_info", { label: "release" }],
  ["hardware.os_name", "node_os_info", { label: "name" }],
  ["hardware.os_release", "node_os_info", { label: "version_id" }],
];

export function exporterMapping(own: Mapping): Mapping {
  const builtIn = BUILT_IN.map(([name, from, more]) => ({ name, from: compileFormula(from), ...more }));
  return extendMapping(builtIn, own);
}
