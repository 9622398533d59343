// `drover job attach`, and the options of every command that attaches.

import { type Command, InvalidArgumentError, Option } from "commander";
import { configFileOf, JSON_FLAG } from "./options.ts";

const CONTROL_BITS = 0x1f;

/** The byte that the key sends. */
function keyArgument(typed: string): number | false {
  if (typed.toLowerCase() === "none") return false;
  // Ctrl-[ is Escape, with which every arrow key begins; H, I, J and M are Backspace, Tab and Enter.
  const [, key] = /^(?:ctrl[-+]|\^)([a-gkln-z\]\\^_])$/i.exec(typed) ?? [];
  if (key === undefined) throw new InvalidArgumentError("Expected a key such as ctrl-] or ctrl-q, or none.");
  return key.charCodeAt(0) & CONTROL_BITS;
}

export function consoleOptions(): Option[] {
  return [
    new Option("--detach-key <key>", "leaves the job running; or none")
      .argParser(keyArgument)
      .default(keyArgument("ctrl-]"), "ctrl-]")
      .env("DROVER_DETACH_KEY"),
    new Option("-q, --quiet", "say nothing about the job, unless it fails"),
  ];
}

export function registerJobAttach(job: Command): void {
  const attach = job
    .command("attach")
    .description("join this terminal to an interactive job; exits as the job did")
    .argument("<id>", "a job of yours", (typed) => typed.trim().toLowerCase())
    .option("--no-stdin", "only watch: the job gets no input, nor its end");
  for (const option of consoleOptions()) attach.addOption(option);
  attach
    .option(...JSON_FLAG)
    .action(async (id, flags, command) =>
      (await import("./job-attach-run.ts")).attach(id, flags, configFileOf(command)),
    );
}
