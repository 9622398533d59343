// `drover probe simple` and `complex`. The work is loaded when it runs.

import type { Command } from "commander";
import type { JobProbeName } from "../contracts/probes.ts";
import { durationArgument } from "./options.ts";
import type { JobProbeFlags } from "./probe-job-run.ts";
import { siteProbeAction, siteProbeCommand, timeoutArgument } from "./probe-plugin.ts";

const PROBES: readonly (readonly [JobProbeName, where: string, period: string])[] = [
  ["simple", "2 slots on 2 machines", "6h"],
  ["complex", "4 slots, 2 on each of 2 whole machines", "1d"],
];

export function registerProbeJobs(parent: Command): void {
  for (const [probe, where, period] of PROBES) {
    const description = `compile and run an MPI program at a site, on ${where}`;
    siteProbeCommand(parent, probe, description, `cancel the job after this long; default: ${period}`)
      .option("--flavour <names>", "such as openmpi,mpich; default: those that the site publishes", listArgument)
      .option("--queue <name>", "default: the broker's choice")
      .option("--mpi-start [path]", "launch with the site's own mpi-start")
      .option("--attributes <jdl>", `more attributes for the job, such as 'Account = "ops";'`)
      .option("--run-limit <time>", "for each flavour, once the job runs; default: 10m", timeoutArgument)
      .option("--poll", "submit a job or look at it, and return at once")
      .option("--every <time>", `with --poll: how often a job is submitted; default: ${period}`, pauseArgument)
      .option("--retry <time>", "with --poll: the same after CRITICAL or UNKNOWN; default: 15m", pauseArgument)
      .action(
        siteProbeAction<JobProbeFlags>(async (flags) => (await import("./probe-job-run.ts")).runJobProbe(probe, flags)),
      );
  }
}

function listArgument(typed: string, earlier: readonly string[] = []): string[] {
  return [...earlier, ...typed.split(",")];
}

/** A bare number is seconds, as for --timeout. */
function pauseArgument(typed: string): number {
  return durationArgument(/^[\d.]+$/.test(typed) ? `${typed}s` : typed);
}
