// Ganglia's usual metrics in Drover's names and units.

import { compileFormula, extendMapping, type Mapping } from "./mapping.ts";

// Memory is in KiB, but disks are in powers of ten.
const UNUSED = "(mem_available ?: (mem_free + (mem_buffers ?: 0) + (mem_cached ?: 0)))";
const AVAILABLE = `(${UNUSED} < mem_total ? ${UNUSED} : mem_total)`;
const USER = "cpu_user + (cpu_nice ?: 0)";

const BUILT_IN: Readonly<Record<string, string>> = {
  "cpu.count": "cpu_num",
  "cpu.busy_percent": `${USER} + cpu_system + (cpu_steal ?: 0)`,
  "cpu.user_percent": USER,
  "cpu.system_percent": "cpu_system",
  "cpu.iowait_percent": "cpu_wio",
  "cpu.steal_percent": "cpu_steal",
  "load.one": "load_one",
  "load.five": "load_five",
  "load.fifteen": "load_fifteen",
  "memory.total_bytes": "mem_total * 1024",
  "memory.available_bytes": `${AVAILABLE} * 1024`,
  "memory.used_bytes": `(mem_total - ${AVAILABLE}) * 1024`,
  "memory.used_percent": `100 * (mem_total - ${AVAILABLE}) / mem_total`,
  "memory.swap_total_bytes": "swap_total * 1024",
  "memory.swap_used_bytes": "(swap_total - swap_free) * 1024",
  "filesystem.size_bytes{all}": "disk_total * 1e9",
  "filesystem.free_bytes{all}": "disk_free * 1e9",
  "filesystem.used_bytes{all}": "(disk_total - disk_free) * 1e9",
  "filesystem.used_percent{all}": "100 * (disk_total - disk_free) / disk_total",
  "filesystem.used_percent{fullest}": "part_max_used",
  "network.receive_bytes_per_second{all}": "bytes_in",
  "network.transmit_bytes_per_second{all}": "bytes_out",
  "system.uptime_seconds": "reported - boottime",
  "system.processes": "proc_total",
  "system.running_processes": "proc_run",
  "hardware.cpu_mhz": "cpu_speed",
  "hardware.architecture": "machine_type",
  "hardware.os_name": "os_name",
  "hardware.os_release": "os_release",
  "hardware.kernel": "os_release",
};

export function gangliaMapping(own: Mapping): Mapping {
  const builtIn = Object.entries(BUILT_IN).map(([name, from]) => ({ name, from: compileFormula(from) }));
  return extendMapping(builtIn, own);
}
