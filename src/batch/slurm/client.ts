// Runs Slurm's commands so that their output depends on the cluster alone, not on the caller's environment.

import { randomBytes } from "node:crypto";
import type { RunCommand } from "../../base/command.ts";
import { messageOf } from "../../base/errors.ts";
import { expandHostlist } from "../../base/hostlist.ts";
import type { BatchError } from "../batch-system.ts";
import { unreadableOutput, wholeOutput } from "../commands.ts";

const SLURM_VARIABLE = /^(SLURM|SINFO|SQUEUE|SCONTROL|SACCT|SACCTMGR|SCANCEL|SRUN)_/;
const FINDS_THE_CLUSTER = /^SLURM_(CONF|CONF_SERVER|JWT|SACK_\w+)$/;

export function slurmEnvironment(): NodeJS.ProcessEnv {
  const kept = Object.entries(process.env).filter(
    ([name]) => !SLURM_VARIABLE.test(name) || FINDS_THE_CLUSTER.test(name),
  );
  return { ...Object.fromEntries(kept), LC_ALL: "C", SLURM_TIME_FORMAT: "%s" };
}

/** The whole output of a command that changes nothing. */
export async function query(run: RunCommand, argv: readonly string[], env: NodeJS.ProcessEnv = {}): Promise<string> {
  return (await wholeOutput(run, argv, { ...slurmEnvironment(), ...env })).stdout;
}

export function unreadable(what: string, cause: string, text: string): BatchError {
  return unreadableOutput(`Slurm's ${what}`, cause, text);
}

/** Ends a field, and nobody can guess it. */
export function newMark(): string {
  return `|${randomBytes(9).toString("base64url")}:`;
}

export function parseNodeList(what: string, hostlist: string): string[] {
  if (hostlist === "") return [];
  try {
    return expandHostlist(hostlist);
  } catch (error) {
    throw unreadable(what, messageOf(error), "");
  }
}
