import type { CheckFamily } from "../../check-kind.ts";

export const GPU_CHECKS: CheckFamily = { kinds: [], defaults: [] };
