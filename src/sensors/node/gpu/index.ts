// Readings and facts of each NVIDIA GPU.

import type { Facts } from "../../../contracts/readings.ts";
import { slowSensor } from "../fabric/slow-reading.ts";
import type { Machine } from "../machine.ts";
import { factSensor, type MakeSensor, type NodeSensor, put, type Values } from "../node-sensor.ts";
import type { Gpu } from "./gpu.ts";
import { GPU_PACE_MS, GpuReader, type GpuReading, type GpusFound } from "./gpu-reader.ts";

function gpuSensor(machine: Machine): NodeSensor {
  return slowSensor("gpu", GPU_PACE_MS, (maxAgeMs) => {
    const reader = machine.shared(GpuReader);
    if (!reader.seemsPresent()) return undefined;
    return reader.reading.get(maxAgeMs).then((reading) => {
      if (reading.kind === "not-asked") return undefined;
      if (reading.kind !== "gpus") throw new Error(reading.cause);
      const instances = Object.fromEntries(reading.gpus.map((gpu) => [gpu.index, valuesOf(gpu, reading)]));
      return { values: { count: reading.gpus.length }, instances };
    });
  });
}

function valuesOf(gpu: Gpu, { nvlinks }: GpusFound): Values {
  const all = {
    temperature_celsius: gpu.celsius,
    memory_temperature_celsius: gpu.memoryCelsius,
    busy_percent: gpu.busyPercent,
    memory_used_bytes: gpu.memoryUsedBytes,
    memory_total_bytes: gpu.memoryTotalBytes,
    power_watts: gpu.watts,
    clock_hertz: gpu.clockHertz,
    pcie_lanes: gpu.pcieWidth,
    corrected_errors: gpu.correctedErrors,
    uncorrected_errors: gpu.uncorrectedErrors,
    retired_pages: gpu.retiredPages,
    remapped_rows: gpu.remappedRows,
    throttled: Number(gpu.slowdown !== undefined),
    active_nvlinks: typeof nvlinks === "string" ? undefined : nvlinks.find(({ index }) => index === gpu.index)?.active,
  };
  const values: Values = {};
  for (const [name, value] of Object.entries(all)) put(values, name, value ?? Number.NaN);
  return values;
}

function gpuFactsSensor(machine: Machine): NodeSensor {
  let described: GpuReading | undefined;
  let facts: Facts | undefined;
  return factSensor("gpu", machine.clock, () => {
    const reading = machine.shared(GpuReader).reading.latest;
    if (reading === described || reading?.kind !== "gpus") return facts;
    described = reading;
    facts = reading.driver === undefined ? {} : { driver: reading.driver.slice(0, 100) };
    for (const { index, model = "GPU", address, serial } of reading.gpus) {
      facts[`gpu${index}`] = `${model} at ${address}${serial === undefined ? "" : `, serial ${serial}`}`.slice(0, 500);
    }
    return facts;
  });
}

export const GPU_SENSORS: readonly MakeSensor[] = [gpuSensor, gpuFactsSensor];
