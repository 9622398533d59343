// `drover broker`: its arguments. broker-run.ts does the work.

import { type Command, Option } from "commander";
import { logLevelOption } from "./daemons.ts";
import { durationArgument } from "./options.ts";

export function registerBroker(program: Command): void {
  program
    .command("broker")
    .description("run this account's broker without a head; `drover job` starts one by itself")
    .option("--idle <duration>", "exit after so long with nothing to do", durationArgument)
    .addOption(new Option("--stop", "stop the one that runs; its jobs go on").conflicts("idle"))
    .addOption(logLevelOption())
    .action(async (flags, command) => (await import("./broker-run.ts")).broker(flags, command));
}
