import type { MakeSensor } from "../node-sensor.ts";

export const FABRIC_SENSORS: readonly MakeSensor[] = [];
