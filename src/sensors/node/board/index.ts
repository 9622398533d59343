// The sensors of the board: CPUs, memory, heat, disks and the clock.

import type { MakeSensor } from "../node-sensor.ts";
import { clockspeedSensor } from "./clockspeed.ts";
import { eccSensor } from "./ecc.ts";
import { smartSensor } from "./smart.ts";
import { gaugeSensor } from "./thermal.ts";
import { clockSensor } from "./time-service.ts";
import { topologyFactsSensor } from "./topology.ts";

export const BOARD_SENSORS: readonly MakeSensor[] = [
  topologyFactsSensor,
  clockspeedSensor,
  eccSensor,
  gaugeSensor("temperature"),
  gaugeSensor("fan"),
  smartSensor,
  clockSensor,
];
