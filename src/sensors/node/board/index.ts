import type { MakeSensor } from "../node-sensor.ts";
import { clockspeedSensor } from "./clockspeed.ts";
import { eccSensor } from "./ecc.ts";
import { topologyFactsSensor } from "./topology.ts";

export const BOARD_SENSORS: readonly MakeSensor[] = [topologyFactsSensor, clockspeedSensor, eccSensor];
