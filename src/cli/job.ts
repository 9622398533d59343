// `drover job`: the group of commands for the broker's jobs.

import type { Command } from "commander";
import { registerJobAttach } from "./job-attach.ts";
import { registerJobCheck } from "./job-check.ts";
import { registerJobCommands } from "./job-commands.ts";
import { registerJobMatch } from "./job-match.ts";

export function registerJob(program: Command): void {
  const job = program.command("job").description("run jobs on the best of the sites");
  const commands: ((job: Command) => void)[] = [
    // In the order of a job's life.
    registerJobCheck,
    registerJobMatch,
    registerJobCommands,
    registerJobAttach,
  ];
  for (const register of commands) register(job);
}
