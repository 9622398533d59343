// The standard charts of a node.

import type { VNode } from "preact";
import type { NodeDetail } from "../../../src/contracts/api.ts";
import { type ChartSpec, Charts } from "../../charts/charts.tsx";

const CHARTS: readonly ChartSpec[] = [
  {
    title: "CPU",
    fullScale: 100,
    lines: {
      "cpu.busy_percent": "busy",
      "cpu.system_percent": "system",
      "cpu.iowait_percent": "I/O wait",
      "cpu.steal_percent": "steal",
    },
  },
  { title: "Load", fullScale: 1, lines: { "load.one": "1 min", "load.five": "5 min", "load.fifteen": "15 min" } },
  {
    title: "Memory",
    fullScale: "memory.total_bytes",
    lines: { "memory.used_bytes": "used", "memory.swap_used_bytes": "swap" },
  },
  {
    title: "Pressure",
    hint: "time that tasks spent waiting",
    fullScale: 10,
    lines: {
      "pressure.cpu_some_percent": "CPU",
      "pressure.memory_some_percent": "memory",
      "pressure.io_some_percent": "I/O",
    },
  },
  {
    title: "Disk",
    instance: "Device",
    fullScale: 1024,
    lines: { "disk.read_bytes_per_second": "read", "disk.write_bytes_per_second": "write" },
  },
  {
    title: "Network",
    instance: "Interface",
    fullScale: 1024,
    lines: { "network.receive_bytes_per_second": "receive", "network.transmit_bytes_per_second": "transmit" },
  },
];

const everyMs = 60_000;

const HARDWARE_CHARTS: readonly ChartSpec[] = [
  {
    title: "Temperature",
    instance: "Sensor",
    fullScale: 100,
    everyMs,
    lines: { "temperature.value_celsius": "on the node", "bmc.value_celsius": "by the BMC" },
  },
  {
    title: "Fan",
    instance: "Sensor",
    fullScale: 1000,
    everyMs,
    lines: { "fan.value_rpm": "on the node", "bmc.value_rpm": "by the BMC" },
  },
  { title: "Power", fullScale: 100, everyMs, lines: { "bmc.power_watts": "draw" } },
  {
    title: "Clock speed",
    fullScale: 1e9,
    everyMs,
    lines: { "clockspeed.mean_hertz": "mean", "clockspeed.min_hertz": "slowest" },
  },
  { title: "Throttling", fullScale: 10, everyMs, rare: true, lines: { "clockspeed.throttled_percent": "of the time" } },
  { title: "ECC errors", fullScale: 0.01, everyMs, rare: true, lines: { "ecc.corrected_per_second": "corrected" } },
  { title: "GPU use", instance: "GPU", fullScale: 100, everyMs, lines: { "gpu.busy_percent": "busy" } },
  {
    title: "GPU temperature",
    instance: "GPU",
    fullScale: 100,
    everyMs,
    lines: { "gpu.temperature_celsius": "chip", "gpu.memory_temperature_celsius": "memory" },
  },
  {
    title: "InfiniBand",
    instance: "Port",
    fullScale: 1024,
    everyMs: 30_000,
    lines: { "infiniband.receive_bytes_per_second": "receive", "infiniband.transmit_bytes_per_second": "transmit" },
  },
  {
    title: "InfiniBand errors",
    instance: "Port",
    fullScale: 0.1,
    everyMs: 30_000,
    rare: true,
    lines: { "infiniband.errors_per_second": "errors", "infiniband.flaps_per_second": "flaps" },
  },
];

export function NodeCharts({ node }: { node: NodeDetail }): VNode | null {
  return node.lastSeen === null ? null : <Charts node={node} specs={CHARTS} />;
}

/** A BMC has readings even where no agent has reported. */
export function HardwareCharts({ node }: { node: NodeDetail }): VNode {
  return <Charts node={node} specs={HARDWARE_CHARTS} />;
}
