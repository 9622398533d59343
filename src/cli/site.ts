// `drover site`: its arguments. site-run.ts does the work.

import type { Command } from "commander";
import { configFileOf, JSON_FLAG } from "./options.ts";
import { registerSiteAdd } from "./site-add.ts";
import { registerSiteConnect } from "./site-connect.ts";

export function registerSite(program: Command): void {
  const site = program.command("site").description("this site, and the others that it knows");
  site
    .command("list")
    .description("what each site offers, and how fresh that is; needs no head")
    .option("--queues", "a line for each queue")
    .option(...JSON_FLAG)
    .action(async (flags, command) => (await import("./site-run.ts")).list(flags, configFileOf(command)));
  registerSiteAdd(site);
  registerSiteConnect(site);
}
