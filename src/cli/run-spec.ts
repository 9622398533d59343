// The job that the options of `drover run` describe.

import { basename } from "node:path";
import { InputError, messageOf } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import {
  type ConsoleLabel,
  JOB_LIMITS,
  type JobCommand,
  type JobSpec,
  type MpiFlavour,
  type Payload,
  type Resources,
  sandboxPath,
} from "../contracts/job-spec.ts";

export interface SpecFlags {
  readonly ranks?: number;
  readonly mpi?: MpiFlavour | "auto" | "none";
  readonly span?: boolean;
  readonly hosts?: number;
  readonly cpusPerRank?: number;
  readonly time?: number;
  readonly memory?: number;
  readonly gpus?: number;
  readonly site?: readonly string[];
  readonly queue?: string;
  readonly account?: string;
  readonly vo?: string;
  readonly requirements?: string;
  readonly rank?: string;
  readonly wait?: boolean;
  readonly performanceLoss?: number;
  readonly output?: readonly string[];
  readonly env?: readonly string[];
  readonly setup?: string[];
  readonly name?: string;
  readonly label?: boolean;
  readonly labelBy?: ConsoleLabel;
}

const MOST_CPUS = 10_000_000;
/** A command that has started may have used up its input, so it is not started again. */
const RETRIES = { deep: 0, shallow: 2 } as const;

/** Its console has pipes. */
export async function specOf(command: JobCommand, flags: SpecFlags, env = process.env): Promise<JobSpec> {
  const resources = resourcesOf(flags);
  const launch = launchOf(flags);
  const label = flags.labelBy ?? (flags.label ? "rank" : "none");
  refuseOversized([command.executable, ...command.arguments]);
  const payload: Payload = {
    ...command,
    launch,
    environment: (flags.env ?? []).map((entry) => variableOf(entry, env)),
    stdin: null,
    stdout: null,
    stderr: null,
    prologue: null,
    epilogue: null,
    outputs: (flags.output ?? []).map(outputOf),
    setup: flags.setup,
    console: { terminal: false, label: launch === "once" ? "none" : label },
    performanceLoss: flags.performanceLoss,
  };
  return {
    name: oneLine(flags.name ?? basename(command.executable), 256),
    payload,
    resources,
    vo: flags.vo ?? null,
    requirements: await requirementsOf(flags),
    rank: flags.rank === undefined ? null : await checked("--rank", flags.rank),
    fuzzyRank: false,
    ad: `[CpuNumber = ${resources.cpus}]`,
    retries: RETRIES,
    expiresAt: null,
    wait: flags.wait,
    span: flags.span,
  };
}

function launchOf({ mpi, span, hosts = 1, ranks = hosts }: SpecFlags): Payload["launch"] {
  if (mpi === "none" && span) throw new InputError("--span is for an MPI job, so it cannot be given with --mpi none");
  if (mpi === undefined) return ranks > 1 || span ? "mpi" : "once";
  if (mpi === "none") return "once";
  return mpi === "auto" ? "mpi" : mpi;
}

function resourcesOf(flags: SpecFlags): Resources {
  const { hosts, ranks = hosts ?? 1, cpusPerRank } = flags;
  const cpus = ranks * (cpusPerRank ?? 1);
  if (hosts !== undefined && hosts > ranks) throw new InputError(`--hosts ${hosts} is more than --ranks ${ranks}`);
  if (cpus > MOST_CPUS) throw new InputError(`the job would have more than ${MOST_CPUS} CPUs`);
  return {
    cpus,
    hosts: hosts ?? null,
    cpusAHost: null,
    wholeNodes: false,
    wallSeconds: flags.time ?? null,
    memoryBytes: flags.memory ?? null,
    gpus: flags.gpus ?? 0,
    gpuModel: null,
    account: flags.account ?? null,
    cpusARank: cpusPerRank,
    namesQueue: flags.queue !== undefined || /\bGlueCE(Name|UniqueID)\b/i.test(flags.requirements ?? "") || undefined,
  };
}

function refuseOversized(words: readonly string[]): void {
  if (words[0] === "") throw new InputError("the command is an empty word");
  if (words.length > JOB_LIMITS.words) throw new InputError(`the command has more than ${JOB_LIMITS.words} words`);
  if (words.some((word) => word.length > JOB_LIMITS.text)) {
    throw new InputError(`a word of the command is longer than ${JOB_LIMITS.text} characters`);
  }
}

/** The shell here has had its turn, so nothing more is put in at the site. */
function variableOf(entry: string, env: NodeJS.ProcessEnv): [string, string] {
  const [, name, given] = /^([A-Za-z_]\w{0,255})(?:=(.*))?$/s.exec(entry) ?? [];
  if (name === undefined) throw new InputError(`--env: expected NAME or NAME=value, found "${oneLine(entry, 80)}"`);
  const value = given ?? (Object.hasOwn(env, name) ? env[name] : undefined);
  if (value === undefined) throw new InputError(`--env: ${name} is not set here; write ${name}=value`);
  return [name, value.replaceAll("$", "\\$")];
}

function outputOf(typed: string): string {
  const path = typed.replace(/^(\.\/)+|\/+$/g, "");
  if (sandboxPath.safeParse(path).success) return path;
  throw new InputError(
    `--output: "${oneLine(typed, 80)}" is not in the job's folder; write a relative path without ..`,
  );
}

async function requirementsOf({ site, queue, requirements }: SpecFlags): Promise<string | null> {
  const sites = site?.flatMap((names) => names.split(",")).map((name) => JSON.stringify(oneLine(name, 256)));
  const clauses = [
    requirements !== undefined && `(${await checked("--requirements", requirements)})`,
    sites !== undefined && `Member(other.DroverSite, {${sites.join(", ")}})`,
    queue !== undefined && `other.GlueCEName == "${queue}"`,
  ];
  return clauses.filter((clause) => clause !== false).join(" && ") || null;
}

async function checked(flag: string, text: string): Promise<string> {
  const { compileExpression, unparse } = await import("../classad/index.ts");
  try {
    return unparse(compileExpression(text).syntax);
  } catch (cause) {
    throw new InputError(`${flag}: ${messageOf(cause)}`, { cause });
  }
}
