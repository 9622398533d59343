// `drover metrics`: its arguments. metrics-run.ts does the work.

import { type Command, InvalidArgumentError, Option } from "commander";
import { sinceArgument } from "./events.ts";
import { durationArgument, JSON_FLAG } from "./options.ts";

export function registerMetrics(program: Command): void {
  const choice = (flags: string, description: string, words: readonly string[]): Option =>
    new Option(flags, description).choices(words);
  program
    .command("metrics")
    .description("archived metrics as sparklines, CSV or JSON; without a name, which there are")
    .argument("[name]", "such as load.one, memory, or filesystem.used_percent{/tmp}")
    .option("--nodes <hostlist>", "default: all; @head is the head itself")
    .option("--group <name>", "a group of the configuration, a partition or a sub-cluster")
    .option("--job <id>", "a batch job's nodes, while it ran")
    .option("--since <when>", "a duration such as 7d, or a time such as 2030-01-31T08:00; default: 1h", sinceArgument)
    .option("--until <when>", "the same; default: now", sinceArgument)
    .option("--step <duration>", "one point for each such time", stepArgument)
    .addOption(choice("--stat <statistic>", "what stands for a step; default: mean", ["mean", "min", "max"]))
    .addOption(choice("--across <how>", "join the nodes into one series", ["mean", "min", "max", "sum"]))
    .option("--all", "a sparkline for every series, however many there are")
    .addOption(new Option("--csv", "print a row for each point").conflicts("json"))
    .option(...JSON_FLAG)
    .action(async (name, flags) => (await import("./metrics-run.ts")).metrics(name, flags));
}

function stepArgument(typed: string): number {
  const ms = durationArgument(typed);
  if (ms === 0) throw new InvalidArgumentError("Expected more than 0. Without --step, CSV and JSON have every sample.");
  return ms;
}
