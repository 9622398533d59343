// Runs a script on other hosts of the allocation, in the way that its scheduler allows.

import { DroverError, messageOf } from "../../base/errors.ts";
import { shellQuote } from "../../base/shell-words.ts";
import { plural } from "../../base/text.ts";
import type { Scheduler } from "./allocation.ts";
import { type AskOptions, ask, describeAnswer, findOnPath } from "./child.ts";
import type { Setting } from "./request.ts";
import { wordsIn } from "./variables.ts";

const HOSTS_AT_ONCE = 16;

export interface Remote {
  readonly scheduler: Scheduler;
  readonly setting: Setting;
}

/** `lines` are constant sh, and find `words` in $1 and on. Gives what they print; throws if they fail. */
export async function runOnHost(
  { scheduler, setting }: Remote,
  host: string,
  lines: readonly string[],
  words: readonly string[],
  options: AskOptions,
): Promise<string> {
  // On one line, for the sake of csh as a login shell.
  const command = ["/bin/sh", "-c", lines.join("; "), "sh", ...words];
  // As a variable, since Slurm before 20.11 does not know --overlap.
  const env = { ...setting.env, SLURM_OVERLAP: "1" };
  const answer = await ask(remoteArgv(scheduler, host, command, setting), { ...setting, env, cwd: "/" }, options);
  if (answer.status !== 0) throw new DroverError(describeAnswer(answer));
  return answer.stdout;
}

export function remoteArgv(
  scheduler: Scheduler,
  host: string,
  command: readonly string[],
  setting: Pick<Setting, "env" | "cwd">,
): string[] {
  const forShell = command.map(shellQuote).join(" ");
  const agent = wordsIn(setting.env, "MPI_START_SSH_AGENT");
  if (agent.length > 0) return [...agent, host, forShell];
  if (scheduler === "slurm") {
    const one = ["--nodes=1", "--ntasks=1", "--ntasks-per-node=1", `--nodelist=${host}`];
    return ["srun", ...one, "--mpi=none", "--export=ALL", "--chdir=/", "--quiet", ...command];
  }
  if (scheduler === "sge" && findOnPath("qrsh", setting)) return ["qrsh", "-inherit", host, forShell];
  if (scheduler === "lsf" && findOnPath("blaunch", setting)) return ["blaunch", host, forShell];
  return ["ssh", "-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=30", host, forShell];
}

/** Does the work for every host, even if it fails for some; then throws for the first of those. */
export async function forEachHost(
  hosts: readonly string[],
  doing: string,
  work: (host: string) => Promise<void>,
): Promise<void> {
  const waiting = hosts.values();
  const faults: string[] = [];
  const worker = async (): Promise<void> => {
    for (const host of waiting) await work(host).catch((error) => faults.push(`${host}: ${messageOf(error)}`));
  };
  await Promise.all(Array.from({ length: HOSTS_AT_ONCE }, worker));
  if (faults.length === 0) return;
  const others = faults.length > 1 ? ` (and ${plural(faults.length - 1, "other host")})` : "";
  throw new DroverError(`cannot ${doing} ${faults[0]}${others}`);
}
