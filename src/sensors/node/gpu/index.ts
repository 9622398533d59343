import type { MakeSensor } from "../node-sensor.ts";

export const GPU_SENSORS: readonly MakeSensor[] = [];
