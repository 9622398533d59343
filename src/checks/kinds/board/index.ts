// The checks of the board: CPUs, memory, heat, disks and the clock.

import type { CheckFamily } from "../../check-kind.ts";
import { clockCheck } from "./clock.ts";
import { cpuCheck } from "./cpu.ts";
import { eccCheck } from "./ecc.ts";
import { fanCheck, temperatureCheck } from "./gauges.ts";
import { smartCheck } from "./smart.ts";

export const BOARD_CHECKS: CheckFamily = {
  kinds: [temperatureCheck, fanCheck, cpuCheck, eccCheck, smartCheck, clockCheck],
  defaults: [
    { id: "overheating", check: "temperature", source: "hwmon", every: "5m", clear_after: 1 },
    { id: "disk-health", check: "smart", severity: "warning" },
  ],
};
