// NHC's built-in checks, by name. The three for Moab are not among them.

import type { Builtin } from "../call.ts";
import { COMMANDS } from "./commands.ts";
import { FILES } from "./files.ts";
import { FILESYSTEMS } from "./filesystems.ts";
import { HARDWARE } from "./hardware.ts";
import { NETWORK } from "./network.ts";
import { PROCESSES } from "./processes.ts";
import { USER_PROCESSES } from "./user-processes.ts";

export const BUILTINS: ReadonlyMap<string, Builtin> = new Map(
  Object.entries({ ...COMMANDS, ...FILES, ...FILESYSTEMS, ...HARDWARE, ...NETWORK, ...PROCESSES, ...USER_PROCESSES }),
);
