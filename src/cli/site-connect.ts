// `drover site connect` and `disconnect`: their arguments. site-connect-run.ts does the work.

import type { Command } from "commander";
import { configFileOf, JSON_FLAG } from "./options.ts";

export function registerSiteConnect(site: Command): void {
  const run = () => import("./site-connect-run.ts");
  site
    .command("connect")
    .description("log in to sites over ssh, with a password or second factor if they ask for one")
    .argument("[name...]", "default: every site that has ssh:")
    .option(...JSON_FLAG)
    .action(async (names, flags, command) => (await run()).connect(names, flags, configFileOf(command)));
  site
    .command("disconnect")
    .description("end the ssh connections to sites, until the next connect; their jobs go on")
    .argument("[name...]", "default: every site that has ssh:")
    .option(...JSON_FLAG)
    .action(async (names, flags, command) => (await run()).disconnect(names, flags, configFileOf(command)));
}
