// `drover data`: its arguments. data-run.ts does the work.

import type { Command } from "commander";
import { configFileOf, JSON_FLAG } from "./options.ts";

export function registerData(program: Command): void {
  const data = program.command("data").description("your large inputs, outputs and checkpoints at the sites");
  const work = () => import("./data-run.ts");
  data
    .command("stage")
    .description("put large inputs in a site's cache before jobs need them; they stay until they are removed")
    .argument("<paths...>", "files and folders")
    .requiredOption("--site <name>", "where to")
    .option(...JSON_FLAG)
    .action(async (paths, flags, command) => (await work()).stage(paths, flags, configFileOf(command)));
  data
    .command("list")
    .description("what you have at each site")
    .option("--site <name>", "only there")
    .option(...JSON_FLAG)
    .action(async (flags, command) => (await work()).list(flags, configFileOf(command)));
  data
    .command("remove")
    .description("remove data that no queued or running job needs")
    .argument("<names...>", "names, folders or checksums, as `data list` shows them")
    .option("--site <name>", "only there; default: at every site")
    .option(...JSON_FLAG)
    .action(async (names, flags, command) => (await work()).remove(names, flags, configFileOf(command)));
}
