// The share of the last ten seconds in which some, or all, tasks waited for a resource, from /proc/pressure.

import type { Machine } from "./machine.ts";
import { metricSensor, type NodeSensor, put, type Values } from "./node-sensor.ts";

const AVERAGES = /^some avg10=([\d.]+).*(?:\nfull avg10=([\d.]+))?/;

export function pressureSensor({ files }: Machine): NodeSensor {
  return metricSensor("pressure", () => {
    const cpu = AVERAGES.exec(files.read("proc/pressure/cpu") ?? "");
    const memory = AVERAGES.exec(files.read("proc/pressure/memory") ?? "");
    const io = AVERAGES.exec(files.read("proc/pressure/io") ?? "");
    if (!cpu && !memory && !io) return undefined;
    const values: Values = {};
    put(values, "cpu_some_percent", Number(cpu?.[1]));
    put(values, "memory_some_percent", Number(memory?.[1]));
    put(values, "memory_full_percent", Number(memory?.[2]));
    put(values, "io_some_percent", Number(io?.[1]));
    put(values, "io_full_percent", Number(io?.[2]));
    return { values };
  });
}
