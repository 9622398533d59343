import type { CheckFamily } from "../../check-kind.ts";

export const LOGS_CHECKS: CheckFamily = { kinds: [], defaults: [] };
