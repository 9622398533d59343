// Checks of daemons and of users' processes. None is on by default: each forks, or depends on a site's rules.

import type { CheckFamily } from "../../check-kind.ts";
import { runawayCheck } from "./runaway.ts";
import { serviceCheck } from "./service.ts";
import { strayCheck } from "./stray.ts";

export const JOBS_CHECKS: CheckFamily = { kinds: [serviceCheck, runawayCheck, strayCheck], defaults: [] };
