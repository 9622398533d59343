// `drover job check`: the command and its options.

import { type Command, Option } from "commander";
import type { CheckOptions } from "./job-check-run.ts";
import { JSON_FLAG } from "./options.ts";

/** For every command that reads a JDL file. */
export function dialectOption(): Option {
  return new Option("--dialect <name>", "how to read the file; default: recognised").choices(["glite", "dirac"]);
}

export function registerJobCheck(job: Command): void {
  job
    .command("check")
    .description("show how a JDL file or an sbatch script is read, and what is wrong in it")
    .argument("<file>", "a job description")
    .addOption(dialectOption())
    .option(...JSON_FLAG)
    .action(async (path: string, options: CheckOptions) => {
      const { runJobCheck } = await import("./job-check-run.ts");
      runJobCheck(path, options);
    });
}

export function spanOption(): Option {
  return new Option("--span", "spread an MPI job over several sites, if no one has enough free slots");
}
