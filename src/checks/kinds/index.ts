// Every kind of check, and the checks that are on by default.

import type { CheckFamily, CheckKind } from "../check-kind.ts";
import { BOARD_CHECKS } from "./board/index.ts";
import { commandCheck } from "./command.ts";
import { expressionCheck } from "./expression.ts";
import { FABRIC_CHECKS } from "./fabric/index.ts";
import { filesystemCheck } from "./filesystem.ts";
import { GPU_CHECKS } from "./gpu/index.ts";
import { JOBS_CHECKS } from "./jobs/index.ts";
import { loadCheck } from "./load.ts";
import { LOGS_CHECKS } from "./logs/index.ts";
import { memoryCheck } from "./memory.ts";
import { pluginCheck } from "./plugin.ts";
import { processCheck } from "./process.ts";
import { SYSTEM_CHECKS } from "./system/index.ts";

// Only what no healthy machine shows. A busy one has a high load, little free memory and perhaps a nearly full disk.
const BASIC_DEFAULTS = [
  { id: "root-space", check: "filesystem", mount: "/", min_free: "1M", min_free_inodes: 16, optional: true },
  {
    id: "tmp-space",
    check: "filesystem",
    mount: "/tmp",
    mounted: false,
    min_free: "64K",
    min_free_inodes: 16,
    optional: true,
  },
  { id: "memory-available", check: "memory", min_available: "16M", severity: "warning", for: "1m" },
];

const FAMILIES: readonly CheckFamily[] = [
  {
    kinds: [filesystemCheck, memoryCheck, loadCheck, processCheck, commandCheck, expressionCheck, pluginCheck],
    defaults: BASIC_DEFAULTS,
  },
  BOARD_CHECKS,
  FABRIC_CHECKS,
  GPU_CHECKS,
  LOGS_CHECKS,
  JOBS_CHECKS,
  SYSTEM_CHECKS,
];

export const CHECK_KINDS: readonly CheckKind[] = FAMILIES.flatMap(({ kinds }) => kinds);
export const DEFAULT_CHECKS: CheckFamily["defaults"] = FAMILIES.flatMap(({ defaults }) => defaults);
