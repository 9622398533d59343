// Runs Slurm's commands so that their output depends on the cluster alone, not on the caller's environment.

import { type CommandResult, describeFailure, type RunCommand } from "../../base/command.ts";
import { oneLine } from "../../base/text.ts";
import { BATCH_DEADLINE_MS, BatchError } from "../batch-system.ts";

const MAX_OUTPUT_MIB = 256;
const SLURM_VARIABLE = /^(SLURM|SINFO|SQUEUE|SCONTROL|SACCT|SACCTMGR)_/;
const FINDS_THE_CLUSTER = /^SLURM_(CONF|CONF_SERVER|JWT|SACK_\w+)$/;

export function slurmEnvironment(): NodeJS.ProcessEnv {
  const kept = Object.entries(process.env).filter(
    ([name]) => !SLURM_VARIABLE.test(name) || FINDS_THE_CLUSTER.test(name),
  );
  return { ...Object.fromEntries(kept), LC_ALL: "C", SLURM_TIME_FORMAT: "%s" };
}

export function succeeded(result: CommandResult): result is CommandResult & { kind: "exited" } {
  return result.kind === "exited" && result.status === 0;
}

/** The whole output of a command that changes nothing. */
export async function query(run: RunCommand, argv: readonly string[], env: NodeJS.ProcessEnv = {}): Promise<string> {
  const [name = ""] = argv;
  const result = await run(argv, {
    env: { ...slurmEnvironment(), ...env },
    timeoutMs: BATCH_DEADLINE_MS,
    maxOutputBytes: MAX_OUTPUT_MIB << 20,
  });
  if (!succeeded(result)) throw new BatchError(describeFailure(name, result));
  if (result.truncated) throw new BatchError(`${name} printed more than ${MAX_OUTPUT_MIB} MiB`);
  return result.stdout;
}

export function unreadable(what: string, cause: string, text: string): BatchError {
  const excerpt = oneLine(text.slice(0, 1000), 120);
  return new BatchError(`cannot read Slurm's ${what}: ${cause}${excerpt ? ` in "${excerpt}"` : ""}`);
}
