import type { CheckFamily } from "../../check-kind.ts";
import { cpuCheck } from "./cpu.ts";
import { eccCheck } from "./ecc.ts";

export const BOARD_CHECKS: CheckFamily = { kinds: [cpuCheck, eccCheck], defaults: [] };
