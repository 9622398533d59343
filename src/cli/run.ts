// `drover run`: the command and its options.

import { type Command, InvalidArgumentError, Option } from "commander";
import { parseSize } from "../base/units.ts";
import { consoleOptions } from "./job-attach.ts";
import { spanOption } from "./job-check.ts";
import { configFileOf, durationArgument, JSON_FLAG } from "./options.ts";

const MOST_CPUS = 10_000_000;
const MOST_SECONDS = 10_000_000;

function between(least: number, most: number, unit = ""): (typed: string) => number {
  return (typed) => {
    const digits = unit && typed.endsWith(unit) ? typed.slice(0, -unit.length) : typed;
    if (/^\d+$/.test(digits) && Number(digits) >= least && Number(digits) <= most) return Number(digits);
    throw new InvalidArgumentError(`Expected a whole number from ${least} to ${most}.`);
  };
}

function oneOf(...choices: string[]): (typed: string) => string {
  return (typed) => {
    if (choices.includes(typed.toLowerCase())) return typed.toLowerCase();
    throw new InvalidArgumentError(`Expected one of ${choices.join(", ")}.`);
  };
}

/** A bare number is refused, as every batch system has another unit for it. */
function secondsArgument(typed: string): number {
  const seconds = /^[\d.]+$/.test(typed) ? 0 : Math.ceil(durationArgument(typed) / 1000);
  if (seconds >= 1 && seconds <= MOST_SECONDS) return seconds;
  throw new InvalidArgumentError("Expected a duration with its unit, such as 30m or 2h, under 115 days.");
}

function bytesArgument(typed: string): number {
  const bytes = /^[\d.]+$/.test(typed) ? undefined : parseSize(typed);
  if (bytes && Number.isSafeInteger(bytes)) return bytes;
  throw new InvalidArgumentError("Expected a size with its unit, such as 512M or 4G.");
}

function wordArgument(typed: string): string {
  if (/^\w[\w.@+-]{0,127}$/.test(typed)) return typed;
  throw new InvalidArgumentError("Expected one word of letters, digits and _ . @ + -.");
}

function repeated(typed: string, earlier: string[] | false | undefined): string[] {
  return [...(earlier || []), typed];
}

export function registerRun(program: Command): void {
  const run = program
    .command("run")
    .description("run a command at a site, now, joined to this terminal; exits as the command did")
    .usage("[options] [--] <command...>")
    .argument("<command...>", "a program here, such as ./ring, is sent along; any other is the site's")
    .option("-n, --ranks <n>", "start it so many times, as one MPI job", between(1, MOST_CPUS))
    .option(
      "--mpi <flavour>",
      "openmpi, mpich, auto (the program's own), or none (start it once, with all the slots)",
      oneOf("openmpi", "mpich", "auto", "none"),
    )
    .addOption(spanOption())
    .option("-N, --hosts <n>", "on so many hosts", between(1, MOST_CPUS))
    .option("-c, --cpus-per-rank <n>", "CPUs for each rank", between(1, MOST_CPUS))
    .option("-t, --time <duration>", "at most so long, such as 30m; default: the queue's", secondsArgument)
    .option("--memory <size>", "on each host, such as 4G", bytesArgument)
    .option("--gpus <n>", "on each host", between(0, 1024))
    .option("--site <name>", "only there; may be repeated", repeated)
    .option("--queue <name>", "only in this queue or partition", wordArgument)
    .option("--account <name>", "what the batch system charges", wordArgument)
    .option("--vo <name>", "the virtual organisation whose queues it may use", wordArgument)
    .option("--requirements <expression>", "as in JDL")
    .option("--rank <expression>", "as in JDL")
    .option("--wait", "queue for slots, if it cannot start at once")
    .option("--performance-loss <percent>", "the most by which it slows a batch job", between(0, 100, "%"))
    .option("-i, --input <path>", "send this file or folder; may be repeated. Default: the files it names", repeated)
    .option("--no-input", "send no file but the program")
    .option("-o, --output <path>", "fetch this from the job's folder afterwards; may be repeated", repeated)
    .option("--dir <folder>", "where those go", ".")
    .option("-e, --env <name[=value]>", "a variable, by default with its value here; may be repeated", repeated)
    .option("--setup <line>", "a line for a login shell, such as 'module load gcc'; may be repeated", repeated)
    .option("--name <text>", "in `job list`; default: the program's")
    .option("-l, --label", "open each line of output with its rank")
    .addOption(new Option("--label-by <what>", "the same, with rank or subjob").argParser(oneOf("rank", "subjob")))
    .option("--tty", "give it a terminal; default: if standard input and output are one")
    .option("--no-tty", "give it pipes")
    .option("-d, --detach", "print its id once it runs, and leave it for `job attach`");
  for (const option of consoleOptions()) run.addOption(option);
  run
    .option(...JSON_FLAG)
    .action(async (words, flags, command) => (await import("./run-run.ts")).run(words, flags, configFileOf(command)));
}

/** Puts `--` before the command of `drover run`, so that its options are never taken for Drover's. */
export function withRunWordsApart(argv: readonly string[], program: Command): readonly string[] {
  const name = firstOperand(argv, 2, program.options);
  const run = program.commands.find((command) => command.name() === "run");
  if (argv[name] !== "run" || run === undefined) return argv;
  const start = firstOperand(argv, name + 1, [...run.options, ...program.options]);
  return start >= argv.length || argv[start] === "--" ? argv : argv.toSpliced(start, 0, "--");
}

function firstOperand(argv: readonly string[], from: number, options: readonly Option[]): number {
  const valued = new Set(options.filter(({ required }) => required).flatMap(({ short, long }) => [short, long]));
  let at = from;
  for (let word = argv[at]; word !== undefined && word !== "--" && /^-./.test(word); word = argv[at]) {
    // In `-ln 4` the last letter takes the next word; in `-n4` and `--ranks=4` none does.
    const flags = word.startsWith("--") ? [word] : [...word.slice(1)].map((letter) => `-${letter}`);
    at += flags.findIndex((flag) => valued.has(flag)) === flags.length - 1 ? 2 : 1;
  }
  return at;
}
