// Every kind of check.

import type { CheckKind } from "../check-kind.ts";
import { commandCheck } from "./command.ts";
import { expressionCheck } from "./expression.ts";
import { filesystemCheck } from "./filesystem.ts";
import { loadCheck } from "./load.ts";
import { memoryCheck } from "./memory.ts";
import { processCheck } from "./process.ts";

export const CHECK_KINDS: readonly CheckKind[] = [
  filesystemCheck,
  memoryCheck,
  loadCheck,
  processCheck,
  commandCheck,
  expressionCheck,
];
