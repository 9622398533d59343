// The load averages, from /proc/loadavg.

import type { Machine } from "./machine.ts";
import { metricSensor, type NodeSensor } from "./node-sensor.ts";

const AVERAGES = /^(\d{1,9}\.\d+) (\d{1,9}\.\d+) (\d{1,9}\.\d+)/;

export function loadSensor({ files }: Machine): NodeSensor {
  return metricSensor("load", () => {
    const row = AVERAGES.exec(files.read("proc/loadavg") ?? "");
    return row ? { values: { one: Number(row[1]), five: Number(row[2]), fifteen: Number(row[3]) } } : undefined;
  });
}
