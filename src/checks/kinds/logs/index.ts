// The check on the kernel's log.

import type { CheckFamily } from "../../check-kind.ts";
import { kernelLogCheck } from "./kernel-log.ts";

export const LOGS_CHECKS: CheckFamily = {
  kinds: [kernelLogCheck],
  defaults: [{ id: "kernel-log", check: "kernel-log" }],
};
