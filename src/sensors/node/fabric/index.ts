// Sensors of the networks and of the file systems that are reached through them.

import type { MakeSensor } from "../node-sensor.ts";
import { ethernetSensor } from "./ethernet.ts";
import { infinibandSensor } from "./infiniband.ts";
import { lustreSensor } from "./lustre.ts";
import { nfsSensor } from "./nfs.ts";

export const FABRIC_SENSORS: readonly MakeSensor[] = [infinibandSensor, ethernetSensor, nfsSensor, lustreSensor];
