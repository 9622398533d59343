// `drover probe ...`: whether a site really runs MPI.

import { basename } from "node:path";
import type { Command } from "commander";
import { registerProbeEnv } from "./probe-env.ts";
import { registerProbeHead } from "./probe-head.ts";
import { registerProbeJobs } from "./probe-job.ts";
import { EGI_NAMES, unknownOnBadUsage } from "./probe-plugin.ts";
import { registerProbeReports } from "./probe-reports.ts";
import { registerProbeSweep } from "./probe-sweep.ts";

export function registerProbe(program: Command): void {
  const probe = program.command("probe").description("test that a site really runs MPI; the probes are Nagios plugins");
  registerProbeEnv(probe);
  registerProbeJobs(probe);
  registerProbeSweep(probe);
  registerProbeHead(probe);
  registerProbeReports(probe);
  // Last, since a subcommand inherits it, and not all of them are plugins.
  unknownOnBadUsage(probe);
}

/** Called through a link with one of EGI's names, the program is that probe. */
export function withProbeWords(argv: readonly string[]): string[] {
  const [node = "", program = "", ...words] = argv;
  const name = basename(program);
  return Object.values(EGI_NAMES).includes(name) ? [node, program, "probe", name, ...words] : [...argv];
}
