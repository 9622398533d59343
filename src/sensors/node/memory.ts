// Memory and swap, from /proc/meminfo.

import type { Machine } from "./machine.ts";
import { metricSensor, type NodeSensor, put, type Values } from "./node-sensor.ts";

export function memorySensor({ files }: Machine): NodeSensor {
  return metricSensor("memory", () => {
    const text = files.read("proc/meminfo");
    if (text === undefined) return undefined;
    const total = bytes(text, "MemTotal:");
    let available = bytes(text, "MemAvailable:");
    // Kernels before 3.14 make no estimate of their own.
    if (Number.isNaN(available))
      available = bytes(text, "MemFree:") + bytes(text, "Buffers:") + bytes(text, "\nCached:");
    const used = Math.max(total - available, 0);
    const swap = bytes(text, "SwapTotal:");
    const values: Values = {};
    put(values, "total_bytes", total);
    put(values, "available_bytes", available);
    put(values, "used_bytes", used);
    put(values, "used_percent", (100 * used) / total);
    put(values, "swap_total_bytes", swap);
    put(values, "swap_used_bytes", Math.max(swap - bytes(text, "SwapFree:"), 0));
    return { values };
  });
}

function bytes(text: string, label: string): number {
  const at = text.indexOf(label);
  if (at < 0) return Number.NaN;
  return Number.parseInt(text.slice(at + label.length, at + label.length + 32), 10) * 1024;
}
