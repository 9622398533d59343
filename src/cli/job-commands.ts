// `drover job submit`, and the commands for a job that has been submitted: their arguments.

import { type Command, InvalidArgumentError, Option } from "commander";
import { consoleOptions } from "./job-attach.ts";
import { dialectOption, spanOption } from "./job-check.ts";
import { configFileOf, JSON_FLAG } from "./options.ts";

const idArgument = (typed: string): string => typed.trim().toLowerCase();
const ID = ["<id>", "a job, or a group of jobs that were submitted together", idArgument] as const;

function countArgument(typed: string): number {
  if (!/^[1-9]\d{0,4}$/.test(typed)) throw new InvalidArgumentError("Expected a whole number from 1 to 99999.");
  return Number(typed);
}

export function registerJobCommands(job: Command): void {
  const submit = job
    .command("submit")
    .description("send a job and its input files; prints its id, and attaches to an interactive job")
    .argument("<file>", "a job description in JDL, or an sbatch script")
    .addOption(dialectOption())
    .addOption(spanOption())
    .option("--wait", "wait for its end, and let an interactive job queue; exits 0 only if the job did")
    .option("--dir <folder>", "wait, then fetch its output into this folder")
    .addOption(new Option("-d, --detach", "leave an interactive job for `job attach`").conflicts("dir"));
  for (const option of consoleOptions()) submit.addOption(option);
  submit
    .option(...JSON_FLAG)
    .action(async (file, flags, command) =>
      (await import("./job-submit-run.ts")).submit(file, flags, configFileOf(command)),
    );
  job
    .command("resubmit")
    .description("run again what has failed of a job or a workflow; what has succeeded is kept")
    .argument(...ID)
    .argument("[file]", "its description, mended; default: as it was submitted")
    .option(
      "--from <node>",
      "also this node and all that follows it; may be repeated",
      (node, earlier: string[] = []) => [...earlier, node],
    )
    .addOption(dialectOption())
    .option("--wait", "wait for its end; exits 0 only if all of it did")
    .option("--dir <folder>", "wait, then fetch all its output into this folder")
    .option(...JSON_FLAG)
    .action(async (id, file, flags, command) =>
      (await import("./job-resubmit-run.ts")).resubmit(id, file, flags, configFileOf(command)),
    );
  job
    .command("list")
    .description("your jobs, newest first")
    .option("--state <states>", "only these, such as waiting,running")
    .option("--group <id>", "only those that were submitted together", idArgument)
    .option("--everyone", "other people's too; for operators")
    .option("--limit <n>", "at most so many", countArgument, 100)
    .option(...JSON_FLAG)
    .action(async (flags, command) => (await import("./job-status-run.ts")).list(flags, configFileOf(command)));

  const aboutOne = [
    ["status", "where a job stands"],
    ["why", "a job's story: each attempt, its stages, and why it ended as it did"],
    ["wait", "wait for a job's end; exits 0 only if the job did"],
    ["cancel", "end a job"],
  ] as const;
  for (const [name, description] of aboutOne) {
    job
      .command(name)
      .description(description)
      .argument(...ID)
      .option(...JSON_FLAG)
      .action(async (id, flags, command) =>
        (await import("./job-status-run.ts"))[name](id, flags, configFileOf(command)),
      );
  }

  job
    .command("logs")
    .description("what a job has printed, also while it runs")
    .argument("<id>", "a job", idArgument)
    .addOption(new Option("-f, --follow", "go on until it ends").conflicts("attempt"))
    .addOption(new Option("--stream <name>", "only this one").choices(["stdout", "stderr"]))
    .option("--attempt <n>", "of an earlier attempt", countArgument)
    .option(...JSON_FLAG)
    .action(async (id, flags, command) => (await import("./job-logs-run.ts")).logs(id, flags, configFileOf(command)));
  job
    .command("output")
    .description("fetch a job's output sandbox")
    .argument(...ID)
    .option("--dir <folder>", "where it goes; default: a folder named by the id")
    .option(...JSON_FLAG)
    .action(async (id, flags, command) =>
      (await import("./job-output-run.ts")).output(id, flags, configFileOf(command)),
    );
}
