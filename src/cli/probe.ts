// `drover probe ...`: whether a site really runs MPI.

import type { Command } from "commander";
import { registerProbeEnv } from "./probe-env.ts";
import { registerProbeHead } from "./probe-head.ts";
import { registerProbeJobs } from "./probe-job.ts";
import { unknownOnBadUsage } from "./probe-plugin.ts";
import { registerProbeReports } from "./probe-reports.ts";

export function registerProbe(program: Command): void {
  const probe = program.command("probe").description("test that a site really runs MPI; the probes are Nagios plugins");
  registerProbeEnv(probe);
  registerProbeJobs(probe);
  registerProbeHead(probe);
  registerProbeReports(probe);
  // Last, since a subcommand inherits it, and not all of them are plugins.
  unknownOnBadUsage(probe);
}
