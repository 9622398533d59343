import type { CheckFamily } from "../../check-kind.ts";

export const BOARD_CHECKS: CheckFamily = { kinds: [], defaults: [] };
