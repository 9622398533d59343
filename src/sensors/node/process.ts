// How many processes of each watched name are alive. The checks say which names are watched.

import type { Machine } from "./machine.ts";
import { metricSensor, type NodeSensor, type Values } from "./node-sensor.ts";

export function processSensor({ processes }: Machine): NodeSensor {
  return metricSensor("process", () => {
    const counts = processes.count();
    if (counts.size === 0) return undefined;
    const instances: Record<string, Values> = {};
    counts.forEach((count, name) => {
      instances[name] = { count };
    });
    return { instances };
  });
}
