// Every node sensor, in the order in which they are sampled. Making one reads nothing yet.

import { cpuSensor } from "./cpu.ts";
import { diskSensor } from "./disk.ts";
import { filesystemSensor, mountFactsSensor } from "./filesystem.ts";
import { loadSensor } from "./load.ts";
import type { Machine } from "./machine.ts";
import { memorySensor } from "./memory.ts";
import { networkSensor } from "./network.ts";
import type { NodeSensor } from "./node-sensor.ts";
import { pressureSensor } from "./pressure.ts";
import { processSensor } from "./process.ts";
import { systemFactsSensor, uptimeSensor } from "./system.ts";

const SENSORS: readonly ((machine: Machine) => NodeSensor)[] = [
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
];

export function nodeSensors(machine: Machine): NodeSensor[] {
  return SENSORS.map((make) => make(machine));
}
