// What an agent finds on a simulated machine: the results of checks, readings and facts.

import type { CheckResult } from "../contracts/health.ts";
import type { Facts, Readings } from "../contracts/readings.ts";
import type { Cluster, Machine } from "./cluster.ts";
import { CPUS_A_NODE, type Job, phaseOf } from "./scheduler.ts";

export const INLET_SENSOR = "Inlet Temp";
const STOPPED_FAN_CELSIUS = 17;
const MEMORY_BYTES = 256 * 2 ** 30;
const SYSTEM_BYTES = 7 * 2 ** 30;

const PASSING: Readonly<Record<string, string>> = {
  sshd: "sshd is running",
  tmp: "/tmp is 12% full",
  runaway: "no process runs away",
  home: "/home is mounted, and answers",
  gpu: "4 GPUs",
  ib: "mlx5_0:1 is active at 200 Gb/s",
  dimms: "no memory errors",
  fans: "6 fans turn",
};

export function runCheck(cluster: Cluster, machine: Machine, id: string): CheckResult {
  if (id === "home" && !cluster.fileServerUp) return { id, status: "critical", message: "/home: no answer within 5s" };
  for (const fault of machine.faults) {
    if (fault.kind === "failing" && fault.check === id) return { id, status: "critical", message: fault.message };
  }
  return { id, status: "ok", message: PASSING[id] ?? "all is well" };
}

/** By group. */
export function sample(cluster: Cluster, machine: Machine, job: Job | undefined): Record<string, Readings> {
  const busy = job !== undefined;
  const copies = busy && phaseOf(job, cluster.clock.now()) !== "running";
  const about = (value: number, spread: number): number =>
    Math.round((value + (cluster.random.next() - 0.5) * spread) * 10) / 10;
  const cpu = busy ? about(copies ? 14 : 94, 8) : about(1, 1);
  const air = cluster.airCelsius + (runCheck(cluster, machine, "fans").status === "ok" ? 0 : STOPPED_FAN_CELSIUS);
  const load = Math.round(cpu * CPUS_A_NODE) / 100;
  const memory = busy ? about(61, 2) : about(3, 0.4);
  const tmpFull = runCheck(cluster, machine, "tmp").status !== "ok";
  const usedBytes = Math.round((MEMORY_BYTES * memory) / 100);
  const systemPercent = Math.round(cpu * (copies ? 5 : 0.4)) / 10;
  return {
    ...(job && {
      job: { instances: { [job.id]: { cpu_percent: 100 * load, memory_bytes: usedBytes - SYSTEM_BYTES } } },
    }),
    cpu: {
      values: {
        count: CPUS_A_NODE,
        busy_percent: cpu,
        user_percent: cpu - systemPercent,
        system_percent: systemPercent,
      },
    },
    load: { values: { one: load, five: load, fifteen: load } },
    system: { values: { uptime_seconds: Math.round((cluster.clock.now() - machine.bootedAt) / 1000) } },
    memory: {
      values: {
        total_bytes: MEMORY_BYTES,
        used_bytes: usedBytes,
        available_bytes: MEMORY_BYTES - usedBytes,
        used_percent: memory,
      },
    },
    filesystem: { instances: { "/tmp": { used_percent: tmpFull ? 99 : 12 } } },
    temperature: {
      instances: {
        [INLET_SENSOR]: { value_celsius: about(air, 1) },
        "coretemp/Package id 0": { value_celsius: about(air + (busy ? 48 : 14), 3) },
      },
    },
  };
}

/** By group. */
export function factsOf(machine: Machine): Record<string, Facts> {
  return {
    system: { boot_id: machine.bootId, kernel: "6.12.0-simulated", os: "Simulated Linux" },
    cpu: { sockets: "2", cores: String(CPUS_A_NODE), threads: String(CPUS_A_NODE) },
    mounts: { "/": "xfs /dev/nvme0n1p2 rw", "/tmp": "xfs /dev/nvme0n1p3 rw", "/home": "nfs4 files1:/home rw" },
  };
}
