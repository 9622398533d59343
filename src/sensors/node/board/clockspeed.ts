// How fast the CPUs run, and how much of the time heat slows them down.

import { join } from "node:path";
import type { Machine } from "../machine.ts";
import { type NodeSensor, put, type Values } from "../node-sensor.ts";
import { growth, rateSensor } from "../rates.ts";
import { integerOf, seldom, textAt } from "./sysfs.ts";
import { CPU_FOLDER, Topology } from "./topology.ts";

export const CLOCKSPEED_EVERY_MS = 60_000;
// Older kernels interrupt a CPU to learn its speed, so only a few are asked.
const MOST_CPUS = 16;

interface Sample {
  readonly hertz: readonly number[];
  /** For each socket. */
  readonly throttling: readonly { readonly count: number; readonly ms: number }[];
}

export function clockspeedSensor(machine: Machine): NodeSensor {
  const sources = seldom(machine, () => findSources(machine));
  const read = (): Sample | undefined => {
    const { speeds, sockets, cpuinfo } = sources();
    const number = (folder: string, file: string): number => integerOf(textAt(folder, file));
    const found = cpuinfo ? speedsInCpuinfo(machine.root) : speeds.map((cpu) => 1000 * number(cpu, "scaling_cur_freq"));
    const hertz = found.filter((value) => value > 0);
    const throttling = sockets.map((socket) => ({
      count: number(socket, "package_throttle_count"),
      ms: number(socket, "package_throttle_total_time_ms"),
    }));
    return hertz.length + throttling.length === 0 ? undefined : { hertz, throttling };
  };
  const sensor = rateSensor("clockspeed", machine.clock, read, (now, before, seconds) => {
    const values: Values = {};
    put(values, "mean_hertz", Math.round(now.hertz.reduce((sum, value) => sum + value, 0) / now.hertz.length));
    put(values, "min_hertz", Math.min(...now.hertz));
    put(values, "max_hertz", Math.max(...now.hertz));
    const worst = (key: "count" | "ms"): number =>
      Math.max(...now.throttling.map((socket, at) => growth(socket[key], before?.throttling[at]?.[key] ?? Number.NaN)));
    put(values, "throttles_per_second", worst("count") / seconds);
    // The kernel adds a spell's whole length when it ends, which may be more than the time between two samples.
    const percent = worst("ms") / seconds / 10;
    put(values, "throttled_percent", Math.min(percent, 100));
    return { values };
  });
  return { ...sensor, everyMs: CLOCKSPEED_EVERY_MS };
}

function findSources(machine: Machine): { speeds: string[]; sockets: string[]; cpuinfo: boolean } {
  const { root } = machine;
  const threads = machine.shared(Topology).read()?.threads ?? [];
  const stride = Math.ceil(threads.length / MOST_CPUS);
  const speeds = threads
    .filter((_, index) => index % stride === 0)
    .map(({ name }) => join(root, CPU_FOLDER, name, "cpufreq"))
    .filter((folder) => textAt(folder, "scaling_cur_freq") !== undefined);
  const sockets = [...new Map(threads.map(({ socket, name }) => [socket, name])).values()]
    .map((name) => join(root, CPU_FOLDER, name, "thermal_throttle"))
    .filter((folder) => textAt(folder, "package_throttle_count") !== undefined);
  if (speeds.length > 0) return { speeds, sockets, cpuinfo: false };
  // Where the firmware sets the speed there is no cpufreq. A virtual machine states a speed that never changes.
  const text = textAt(root, "proc/cpuinfo") ?? "";
  return { speeds, sockets, cpuinfo: text.includes("cpu MHz") && !/^flags.* hypervisor\b/m.test(text) };
}

function speedsInCpuinfo(root: string): number[] {
  const rows = (textAt(root, "proc/cpuinfo") ?? "").matchAll(/^cpu MHz\s*: *([\d.]+)/gm);
  return Array.from(rows, ([, megahertz]) => Math.round(Number(megahertz) * 1e6));
}
