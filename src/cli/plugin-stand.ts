// `drover plugin new`, `test` and `record`. The work is loaded when it runs.

import { Argument, type Command, Option } from "commander";
import { durationArgument, JSON_FLAG } from "./options.ts";

const work = () => import("./plugin-stand-run.ts");

export function registerPluginStand(plugin: Command): void {
  plugin
    .command("new")
    .description("make a folder with a working plugin and its test")
    .addArgument(new Argument("<kind>").choices(["sensor", "analyzer", "effector", "nagios"]))
    .argument("<name>", "of the plugin, and of its folder")
    .addOption(new Option("--language <name>", "default: python").choices(["python", "typescript", "shell"]))
    .option(...JSON_FLAG)
    .action(async (kind, name, flags) => (await work()).makePlugin(kind, name, flags));
  plugin
    .command("test")
    .description(
      "run a plugin's test.yaml here, in simulated time; the plugin really runs, and an effector really acts",
    )
    .argument("<dir>")
    .option("--file <file>", "another test file")
    .option("--only <text>", "only the tests whose name contains this")
    .option("--verbose", "show all that the plugin publishes and prints")
    .option(...JSON_FLAG)
    .action(async (dir, flags) => (await work()).testPlugin(dir, flags));
  plugin
    .command("record")
    .description("print the head's live messages as JSON lines, for a test to replay")
    .option("--node <hostlist>", "only of these nodes")
    .option("--type <type>", "only this type and those below it, such as metric.load")
    .option("--for <time>", "default: until Ctrl-C", durationArgument)
    .action(async (flags) => (await work()).recordMessages(flags));
}
