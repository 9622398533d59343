// Every node sensor, in the order in which they are sampled. Making one reads nothing yet.

import { kernelLogSensor } from "../logs/kernel-events.ts";
import { BOARD_SENSORS } from "./board/index.ts";
import { cpuSensor } from "./cpu.ts";
import { diskSensor } from "./disk.ts";
import { FABRIC_SENSORS } from "./fabric/index.ts";
import { filesystemSensor, mountFactsSensor } from "./filesystem.ts";
import { GPU_SENSORS } from "./gpu/index.ts";
import { JOBS_SENSORS } from "./jobs/index.ts";
import { loadSensor } from "./load.ts";
import type { Machine } from "./machine.ts";
import { memorySensor } from "./memory.ts";
import { networkSensor } from "./network.ts";
import type { MakeSensor, NodeSensor } from "./node-sensor.ts";

import { pressureSensor } from "./pressure.ts";
import { processSensor } from "./process.ts";
import { systemFactsSensor, uptimeSensor } from "./system.ts";

const SENSORS: readonly MakeSensor[] = [
  systemFactsSensor,
  uptimeSensor,
  cpuSensor,
  loadSensor,
  memorySensor,
  pressureSensor,
  filesystemSensor,
  mountFactsSensor,
  diskSensor,
  networkSensor,
  processSensor,
  kernelLogSensor,
  ...BOARD_SENSORS,
  ...FABRIC_SENSORS,
  ...GPU_SENSORS,
  ...JOBS_SENSORS,
];

export function nodeSensors(machine: Machine): NodeSensor[] {
  return SENSORS.map((make) => make(machine));
}
