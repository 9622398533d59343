import type { MakeSensor } from "../node-sensor.ts";

export const BOARD_SENSORS: readonly MakeSensor[] = [];
