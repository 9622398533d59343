// `drover info ...`. The work is loaded when it runs.

import { type Command, Option } from "commander";
import { configFileOf, JSON_FLAG } from "./options.ts";

const work = () => import("./info-run.ts");

export function registerInfo(program: Command): void {
  const info = program.command("info").description("what this site publishes; it needs no head");
  const form = (name: "show" | "ldif" | "ads", description: string): Command =>
    info
      .command(name, { isDefault: name === "show" })
      .description(description)
      .option("--ganglia <source>", "take the nodes from gmond or gmetad: FILE or HOST:PORT")
      .option(...JSON_FLAG)
      .action(async (flags, command: Command) => (await work())[name]({ ...flags, config: configFileOf(command) }));

  form("show", "its sub-clusters and queues; the default");
  form("ldif", "the site in GLUE, as a BDII provider prints it")
    .addOption(new Option("--glue <version>", "the schema").choices(["1.3", "2", "2.0"]).default("1.3"))
    .option("--base <dn>", "default: Mds-Vo-name=resource,o=grid or GLUE2GroupID=resource,o=glue")
    .option("--roots", "also the base and the entries above it, for an empty server");
  form("ads", "one ClassAd a line, for each queue and sub-cluster");
}
