// The command line of `drover mpi start`. mpi-start's options have one dash and several letters, which no parser of
// options reads. Each sets one of its variables.

import { InputError } from "../../base/errors.ts";
import { didYouMean, oneLine } from "../../base/text.ts";
import { parseFlavour } from "./installation.ts";
import type { Environment } from "./request.ts";
import { parseCount } from "./variables.ts";

interface Option {
  readonly names: readonly string[];
  /** What follows it; nothing for a switch. */
  readonly value?: "FLAVOUR" | "N" | "FILE" | "COMMAND" | "NAME[=VALUE]";
  readonly sets: readonly string[];
  readonly help: string;
}

const VERBOSE = "I2G_MPI_START_VERBOSE";
const DEBUG = "I2G_MPI_START_DEBUG";

// biome-ignore format: a table
const OPTIONS: readonly Option[] = [
  { names: ["-t", "--flavour", "--flavor"], value: "FLAVOUR", sets: ["I2G_MPI_TYPE"], help: "openmpi or mpich; default: the program's" },
  { names: ["-np", "-n"], value: "N", sets: ["I2G_MPI_NP"], help: "ranks in all; default: one a slot" },
  { names: ["-npnode"], value: "N", sets: ["I2G_MPI_PER_NODE"], help: "ranks on each host" },
  { names: ["-npsocket"], value: "N", sets: ["I2G_MPI_PER_SOCKET"], help: "ranks for each socket" },
  { names: ["-npcore"], value: "N", sets: ["I2G_MPI_PER_CORE"], help: "ranks for each core" },
  { names: ["-pnode"], sets: ["I2G_MPI_SINGLE_PROCESS"], help: "one rank a host" },
  { names: ["-psocket"], sets: ["I2G_MPI_SINGLE_SOCKET"], help: "one rank a socket" },
  { names: ["-pcore"], sets: ["I2G_MPI_SINGLE_CORE"], help: "one rank a core" },
  { names: ["-pre"], value: "FILE", sets: ["I2G_MPI_PRE_RUN_HOOK"], help: "a hook to run first, such as one that compiles" },
  { names: ["-post"], value: "FILE", sets: ["I2G_MPI_POST_RUN_HOOK"], help: "a hook to run last" },
  { names: ["-pcmd"], value: "COMMAND", sets: ["I2G_MPI_PRECOMMAND"], help: "goes before the launcher, as `time` would" },
  { names: ["-i"], value: "FILE", sets: ["I2G_MPI_APPLICATION_STDIN"], help: "the program's input" },
  { names: ["-o"], value: "FILE", sets: ["I2G_MPI_APPLICATION_STDOUT"], help: "its output" },
  { names: ["-e"], value: "FILE", sets: ["I2G_MPI_APPLICATION_STDERR"], help: "its standard error" },
  { names: ["-x", "-d"], value: "NAME[=VALUE]", sets: [], help: "sets a variable, for the ranks and for this command" },
  { names: ["-c"], value: "FILE", sets: ["I2G_MPI_CONFIG"], help: "a shell file that sets variables" },
  { names: ["-v", "--verbose"], sets: [VERBOSE], help: "report every stage" },
  { names: ["-vv"], sets: [VERBOSE, DEBUG], help: "and every command" },
  { names: ["-vvv"], sets: [VERBOSE, DEBUG, "I2G_MPI_START_TRACE"], help: "and trace the hooks" },
  { names: ["--report"], value: "FILE", sets: ["DROVER_MPI_REPORT"], help: "write the stages and the result there, as JSON" },
];

export type CommandLine =
  | { readonly kind: "help" | "version" }
  | { readonly kind: "start"; readonly variables: Environment; readonly command: readonly string[] };

export function parseCommandLine(words: readonly string[]): CommandLine {
  const variables = new Map<string, string>();
  const rest = [...words];
  while (rest[0]?.startsWith("-")) {
    const word = rest.shift() ?? "";
    if (word === "--") break;
    if (word === "-h" || word === "--help") return { kind: "help" };
    if (word === "-V") return { kind: "version" };
    const [, name = word, attached] = /^(--[\w-]+)=(.*)$/s.exec(word) ?? [];
    const option = optionNamed(name);
    const value = option.value === undefined ? "1" : (attached ?? rest.shift());
    if (value === undefined || value === "--") throw new InputError(`${name} needs a value: ${option.value}`);
    if (option.value === "N") parseCount(value, name);
    if (option.value === "FLAVOUR") parseFlavour(value, name);
    if (option.value === "NAME[=VALUE]") assign(variables, name, value);
    for (const variable of option.sets) variables.set(variable, value);
  }
  return { kind: "start", variables: Object.fromEntries(variables), command: rest };
}

export function optionsHelp(): string[] {
  return OPTIONS.map(
    ({ names, value = "", help }) => `  ${`${names.slice(0, 2).join(", ")} ${value}`.padEnd(24)}${help}`,
  );
}

/** `--pre` is taken for `-pre`. */
function optionNamed(name: string): Option {
  const option = OPTIONS.find(({ names }) => names.includes(name) || names.includes(name.slice(1)));
  if (option !== undefined) return option;
  const known = OPTIONS.flatMap(({ names }) => names);
  throw new InputError(`unknown option ${oneLine(name, 40)}${didYouMean(name, known)}`);
}

/** A name alone needs nothing: the ranks get the whole environment. */
function assign(variables: Map<string, string>, option: string, text: string): void {
  const [, name, value] = /^([A-Za-z_]\w*)(?:=(.*))?$/s.exec(text) ?? [];
  if (name === undefined) throw new InputError(`${option}: expected NAME=VALUE, not "${oneLine(text, 40)}"`);
  if (value !== undefined) variables.set(name, value);
}
