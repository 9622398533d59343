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

export function NodeCharts({ node }: { node: NodeDetail }): VNode | null {
  return node.lastSeen === null ? null : <Charts node={node} specs={CHARTS} />;
}
