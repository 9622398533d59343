// A /proc of made-up processes, 1000 s after the boot.

import { scratchDir } from "./scratch.ts";

interface MadeUp {
  readonly pid: number;
  readonly name?: string;
  readonly title?: string;
  readonly parent?: number;
  readonly session?: number;
  readonly uid?: number;
  readonly ticks?: number;
  readonly childTicks?: number;
  readonly residentKib?: number;
  readonly cgroup?: string;
}

export function processFiles(process: MadeUp): Record<string, string> {
  const { pid, name = "work", title = name, parent = 1, session = 1, uid = 0, cgroup = "0::/" } = process;
  const { ticks = 0, childTicks = 0, residentKib = 0 } = process;
  const times = `${ticks} 0 ${childTicks} 0`;
  return {
    [`proc/${pid}/stat`]: `${pid} (${name}) S ${parent} 1 ${session} 0 -1 0 0 0 0 0 ${times} 20 0 1 0 0 1048576 0\n`,
    [`proc/${pid}/status`]: `Uid:\t${uid}\t${uid}\t${uid}\t${uid}\nVmRSS:\t${residentKib} kB\n`,
    [`proc/${pid}/cmdline`]: `${title}\0`,
    [`proc/${pid}/cgroup`]: `${cgroup}\n`,
  };
}

export function processTree(processes: readonly MadeUp[], others: Record<string, string> = {}): string {
  const common = { "proc/uptime": "1000.00 0\n", "etc/passwd": "ann:x:1000:1000::/:\nbob:x:1001:1001::/:\n" };
  return scratchDir(Object.assign(common, ...processes.map(processFiles), others));
}
