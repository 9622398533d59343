// `drover plugin usage` and `drover plugin sample`: their arguments. impact-run.ts does the work.

import type { Command } from "commander";
import { durationArgument, JSON_FLAG } from "./options.ts";

const run = () => import("./impact-run.ts");

export function registerImpact(plugin: Command): void {
  plugin
    .command("usage")
    .description("the CPU time that each plugin takes, built-in ones too")
    .option("--nodes <hostlist>", "default: every node, and the head")
    .option(...JSON_FLAG)
    .action(async (flags) => (await run()).usage(flags));
  plugin
    .command("sample <name>")
    .description("have a sensor sampled now, or faster for a while")
    .option("--nodes <hostlist>", "where")
    .option("--head", "on the head")
    .option("--every <duration>", "at this pace, 1s at the fastest", durationArgument)
    .option("--for <duration>", "for this long, 1h at most; default: 5m", durationArgument)
    .option(...JSON_FLAG)
    .action(async (name, flags) => (await run()).sample(name, flags));
}
