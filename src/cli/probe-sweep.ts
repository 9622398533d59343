// `drover probe sweep`. The work is loaded when it runs.

import { type Command, Option } from "commander";
import { configFileOf } from "./options.ts";
import { pluginCommand, runPlugin } from "./probe-plugin.ts";

export function registerProbeSweep(probe: Command): void {
  const insteadOfSweeping = (flag: string, description: string, other: string): Option =>
    new Option(flag, description).conflicts(["nodes", "flavour", "head", other]);
  pluginCommand(probe, "sweep", "test idle nodes in pairs, and name those that break or slow MPI")
    .option("--nodes <hostlist>", "default: probes.sweep.nodes, or all")
    .option("--flavour <name>", "openmpi or mpich; default: probes.sweep.flavour, or the nodes' own default")
    .option("--no-head", "sweep from here and only report, even if there is a head")
    .addOption(insteadOfSweeping("--last", "report the head's last sweep, and start none", "cancel"))
    .addOption(insteadOfSweeping("--cancel", "end the head's sweep", "last"))
    .action((flags, command: Command) =>
      runPlugin(flags, async () => {
        const { runSweep } = await import("./probe-sweep-run.ts");
        return runSweep({ ...flags, config: configFileOf(command) });
      }),
    );
}
