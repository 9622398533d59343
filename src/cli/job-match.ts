// `drover job match`: the command and its options.

import type { Command } from "commander";
import { dialectOption, spanOption } from "./job-check.ts";
import type { MatchOptions } from "./job-match-run.ts";
import { configFileOf, JSON_FLAG } from "./options.ts";

export function registerJobMatch(job: Command): void {
  job
    .command("match")
    .description("rank the queues that a job could run in, and say why the others fail")
    .argument("<file>", "a job description")
    .option("--ads <file>", "match against these ClassAds, one a line, in place of the sites")
    .option("--job <name>", "which job of a sweep, collection or DAG; default: the first")
    .option("--all", "list every queue, not only the first 20")
    .addOption(spanOption())
    .addOption(dialectOption())
    .option(...JSON_FLAG)
    .action(async (path: string, options: MatchOptions, command: Command) => {
      const { runJobMatch } = await import("./job-match-run.ts");
      await runJobMatch(path, options, configFileOf(command));
    });
}
