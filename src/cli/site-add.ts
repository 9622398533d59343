// `drover site add` and `site remove`: their arguments. site-add-run.ts does the work.

import { type Command, Option } from "commander";
import { configFileOf, durationArgument, JSON_FLAG } from "./options.ts";

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export function registerSiteAdd(site: Command): void {
  site
    .command("add")
    .description("look at a cluster over ssh, set it up for your jobs, test it, and list it in drover.yaml")
    .argument("<name>", "what you will call it")
    .argument("[address]", "ssh://USER@HOST:PORT, or a Host of your ssh configuration")
    .option("--workdir <dir>", "a folder there that the compute nodes see; default: found")
    .option("--account <name>", "who pays for the jobs")
    .option("--qos <name>", "their QOS")
    .option("--partition <names>", "the queues for jobs that name none")
    .option("--setup <line>", "run before each job, such as 'module load openmpi'; may be repeated", collect)
    .option("--sbatch-option <option>", "given to sbatch for each job; may be repeated", collect)
    .option("--batch <kind>", "slurm, pbs, or local for a machine without either; default: found")
    .option("--node <file>", "the Node.js to send: a program or an archive on this machine")
    .addOption(new Option("--site-node <path>", "send none, and use this Node.js there").conflicts("node"))
    .option("--node-mirror <url>", "where official builds are; default: NODEJS_ORG_MIRROR, then nodejs.org")
    .option("--wait <duration>", "how long the test job may wait in the queue; default: 2m", durationArgument)
    .option("--no-test", "run no test job")
    .option("--update", "set up again a site that is listed, and keep its other keys")
    .option("--dry-run", "only say what is found")
    .option(...JSON_FLAG)
    .action(async (name, address, flags, command) =>
      (await import("./site-add-run.ts")).add(name, address, flags, configFileOf(command)),
    );
  site
    .command("remove")
    .description("take a site out of drover.yaml")
    .argument("<name>")
    .option("--clean", "also remove Node.js and the runner there")
    .option("--force", "also while it has open jobs")
    .option(...JSON_FLAG)
    .action(async (name, flags, command) =>
      (await import("./site-add-run.ts")).remove(name, flags, configFileOf(command)),
    );
}
