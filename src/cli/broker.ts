// `drover broker`: its arguments. broker-run.ts does the work.

import { type Command, Option } from "commander";
import { logLevelOption } from "./daemons.ts";

export function registerBroker(program: Command): void {
  program
    .command("broker")
    .description("run this account's broker without a head; `drover job` starts one by itself")
    .addOption(new Option("--on-demand", "exit once there is nothing to do"))
    .addOption(new Option("--stop", "stop the one that runs; its jobs go on").conflicts("onDemand"))
    .addOption(logLevelOption())
    .action(async (flags, command) => (await import("./broker-run.ts")).broker(flags, command));
}
