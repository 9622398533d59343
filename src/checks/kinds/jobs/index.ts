import type { CheckFamily } from "../../check-kind.ts";

export const JOBS_CHECKS: CheckFamily = { kinds: [], defaults: [] };
