// What the self-test may use of this machine: its CPUs, and how much memory.

import { availableParallelism, cpus, freemem } from "node:os";
import { dirname, join } from "node:path";
import { readFileIfPresent } from "../../../base/files.ts";
import { oneLine } from "../../../base/text.ts";
import { parseSize } from "../../../base/units.ts";

const LEAST_MEMORY = 768 << 20;
// STREAM's rule: each of the three arrays is four times the size of all last-level caches.
const TIMES_THE_CACHES = 12;

export function cpuModel(): string {
  return oneLine(cpus()[0]?.model ?? "unknown", 100);
}

/** Only x86 says so. */
export function isVirtual(root: string): boolean {
  return /^flags\s*:.* hypervisor\b/m.test(readFileIfPresent(join(root, "proc/cpuinfo")) ?? "");
}

/** Those that this process may run on. */
export function allowedCpus(root: string): number[] {
  const list = /^Cpus_allowed_list:\s*(\S+)/m.exec(readFileIfPresent(join(root, "proc/self/status")) ?? "")?.[1];
  const online = readFileIfPresent(join(root, "sys/devices/system/cpu/online"));
  const allowed = numbersIn(list ?? `0-${availableParallelism() - 1}`);
  if (online === undefined) return allowed;
  const present = new Set(numbersIn(online));
  return allowed.filter((cpu) => present.has(cpu));
}

function numbersIn(list: string): number[] {
  return list.split(",").flatMap((range) => {
    const [first = 0, last = first] = range.split("-").map(Number);
    return Array.from({ length: last - first + 1 }, (_, offset) => first + offset);
  });
}

export function sizeBeyondCaches(root: string, ofCpus: readonly number[]): number {
  const caches = new Map<string, number>();
  for (const cpu of ofCpus) {
    for (const index of ["index2", "index3"]) {
      const folder = join(root, `sys/devices/system/cpu/cpu${cpu}/cache`, index);
      const sharers = readFileIfPresent(join(folder, "shared_cpu_list"));
      caches.set(`${index} ${sharers}`, parseSize(readFileIfPresent(join(folder, "size")) ?? "") ?? 0);
    }
  }
  const total = [...caches.values()].reduce((sum, bytes) => sum + bytes, 0);
  return Math.max(LEAST_MEMORY, TIMES_THE_CACHES * total);
}

/** What is available, or the lowest limit of this process's control group and those above it. */
export function usableMemory(root: string): number {
  const available = /^MemAvailable:\s*(\d+)/m.exec(readFileIfPresent(join(root, "proc/meminfo")) ?? "")?.[1];
  const limits = [available === undefined ? freemem() : Number(available) * 1024];
  const groups = readFileIfPresent(join(root, "proc/self/cgroup")) ?? "";
  const hierarchies = [
    { path: /^0::(\/.*)$/m.exec(groups)?.[1], mount: "sys/fs/cgroup", file: "memory.max" },
    { path: /^\d+:memory:(\/.*)$/m.exec(groups)?.[1], mount: "sys/fs/cgroup/memory", file: "memory.limit_in_bytes" },
  ];
  for (const { path, mount, file } of hierarchies) {
    for (let group = path; group !== undefined; group = group === "/" ? undefined : dirname(group)) {
      const limit = Number(readFileIfPresent(join(root, mount, group, file)));
      if (limit > 0) limits.push(limit);
    }
  }
  return Math.min(...limits);
}
