// `drover probe env`. The work is loaded when it runs.

import type { Command } from "commander";
import { siteProbeAction, siteProbeCommand } from "./probe-plugin.ts";

export function registerProbeEnv(probe: Command): void {
  const description = "check the MPI tags and the limits that a site publishes";
  siteProbeCommand(probe, "env", description, "CRITICAL after this long; default: 120 seconds").action(
    siteProbeAction(async (flags) => (await import("./probe-env-run.ts")).runEnvProbe(flags)),
  );
}
