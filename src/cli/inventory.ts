// `drover inventory ...`. The work is loaded when it runs.

import { type Command, Option } from "commander";
import { InputError } from "../base/errors.ts";
import { limitArgument, sinceArgument } from "./events.ts";
import { JSON_FLAG } from "./options.ts";

const work = () => import("./inventory-run.ts");
const gather = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export function registerInventory(program: Command): void {
  const inventory = program.command("inventory").description("the nodes' hardware and versions, and their history");
  const query = (name: string, description: string): Command =>
    inventory
      .command(name, { isDefault: name === "summary" })
      .description(description)
      .option("--key <keys>", "only these and those below them, such as bios,nic.*.firmware")
      .option(...JSON_FLAG)
      .addOption(new Option("--csv", "print CSV").conflicts("json"));

  query("summary", "each value, with the nodes that have it; the default")
    .option("--node <hostlist>", "only of these nodes")
    // As the default, it is given any word that is no command.
    .allowExcessArguments()
    .action(async (flags, { args: [word] }: Command) => {
      if (word === undefined) return (await work()).summary(flags);
      throw new InputError(`inventory has no command ${word}; for a node, use \`drover inventory show ${word}\``);
    });
  query("show", "all that is known of nodes")
    .argument("<hostlist>")
    .action(async (hostlist, flags) => (await work()).show(hostlist, flags));
  query("history", "changes, newest first")
    .option("--node <hostlist>", "only of these nodes")
    .option("--since <when>", "a duration such as 7d, or a time such as 2030-01-31T08:00", sinceArgument)
    .option("--limit <count>", "the newest so many", limitArgument, 1000)
    .action(async (flags) => (await work()).history(flags));
  query("diff", "the nodes that differ from most of their group")
    .option("--group <name>", "only this group or partition; `site` compares all nodes")
    .action(async (flags) => (await work()).diff(flags));
  inventory
    .command("refresh")
    .description("have nodes read their inventory now")
    .argument("<hostlist>")
    .option(...JSON_FLAG)
    .action(async (hostlist, flags) => (await work()).refresh(hostlist, flags));
  inventory
    .command("read")
    .description("read this machine, as its agent does; it needs no head")
    .option("--package <name>", "also this package; may be repeated", gather)
    .option("--mpi <folder>", "also look for MPI here; may be repeated", gather)
    .option(...JSON_FLAG)
    .action(async (flags) => (await import("./inventory-read.ts")).readHere(flags));
}
