// `drover config check` and `drover config show`.

import type { Command } from "commander";
import { configFileOf, JSON_FLAG } from "./options.ts";
import type { JsonOption } from "./output.ts";

export function registerConfig(program: Command): void {
  const config = program.command("config").description("work with the configuration");
  config
    .command("check")
    .description("find mistakes in the configuration")
    .argument("[file]", "default: the one in use")
    .option(...JSON_FLAG)
    .action(async (file: string | undefined, flags: JsonOption, command: Command) =>
      (await import("./config-run.ts")).checkConfig(file ?? configFileOf(command), flags),
    );
  config
    .command("show")
    .description("the head's settings for a node's checks and plugins, and where each comes from")
    .option("--node <name>", "a node, or @head; default: what the site sets")
    .option(...JSON_FLAG)
    .action(async (flags: JsonOption & { node?: string }) => (await import("./config-run.ts")).showConfig(flags));
}
