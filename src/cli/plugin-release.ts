// `drover plugin add`, `remove`, `rollback`, `restart`, `list` and `types`. The work is loaded when it runs.

import { type Command, Option } from "commander";
import { durationArgument, JSON_FLAG } from "./options.ts";

const work = () => import("./plugin-release-run.ts");
const NO_WAIT = ["--no-wait", "return once the head has the order"] as const;

export function registerPluginRelease(plugin: Command): void {
  withTarget(plugin.command("add"))
    .description("register a version and roll it out, canaries first; default: where it runs, or else to all nodes")
    .argument("<dir>", "the plugin's folder; it is started here once, to learn what it declares")
    .addOption(new Option("--all", "all nodes, also later ones").conflicts(["nodes", "group", "head"]))
    .option("--canary <count|hostlist>", "default: 1 node in 20, at most 10; 0 for none")
    .option(
      "--soak <time>",
      "how long the canaries are watched; default: three samples and a deadline",
      durationArgument,
    )
    .addOption(
      new Option("--register-only", "assign it nowhere").conflicts(["nodes", "group", "head", "all", "canary", "soak"]),
    )
    .option(...NO_WAIT)
    .option(...JSON_FLAG)
    .action(async (dir, flags) => (await work()).add(dir, flags));
  withTarget(plugin.command("remove"))
    .description("stop a plugin; default: everywhere")
    .argument("<name>")
    .option(...JSON_FLAG)
    .action(async (name, flags) => (await work()).remove(name, flags));
  plugin
    .command("rollback")
    .description("end a roll-out that is under way, or else go back to the release before")
    .argument("<name>")
    .option("--to <version>", "this version, wherever the plugin runs")
    .option(...NO_WAIT)
    .option(...JSON_FLAG)
    .action(async (name, flags) => (await work()).rollBack(name, flags));
  plugin
    .command("restart")
    .description("start a plugin afresh, also where it is disabled")
    .argument("<name>")
    .option(...NO_WAIT)
    .option(...JSON_FLAG)
    .action(async (name, flags) => (await work()).restart(name, flags));
  plugin
    .command("list")
    .description("which version runs where")
    .argument("[name]", "only this one, with its versions and history")
    .option(...JSON_FLAG)
    .action(async (name, flags) => (await work()).list(name, flags));
  plugin
    .command("types")
    .description("the registered message types, with their producers and consumers")
    .option(...JSON_FLAG)
    .action(async (flags) => (await work()).types(flags));
}

function withTarget(command: Command): Command {
  return command
    .addOption(new Option("--nodes <hostlist>", "these nodes").conflicts(["group", "head"]))
    .addOption(new Option("--group <name>", "a group of the configuration, also its later members").conflicts("head"))
    .option("--head", "the head itself");
}
