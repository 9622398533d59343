import type { CheckFamily } from "../../check-kind.ts";

export const SYSTEM_CHECKS: CheckFamily = { kinds: [], defaults: [] };
