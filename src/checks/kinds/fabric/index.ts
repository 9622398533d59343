import type { CheckFamily } from "../../check-kind.ts";

export const FABRIC_CHECKS: CheckFamily = { kinds: [], defaults: [] };
