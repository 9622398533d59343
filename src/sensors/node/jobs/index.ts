import type { MakeSensor } from "../node-sensor.ts";

export const JOBS_SENSORS: readonly MakeSensor[] = [];
