// Who may change Slurm's nodes, and what an administrator does for a process that may not.

import { dirname } from "node:path";
import { runCommand } from "../../base/command.ts";
import { messageOf } from "../../base/errors.ts";
import { userName } from "../../base/home.ts";
import { findProgram } from "../../base/programs.ts";
import { BATCH_DEADLINE_MS } from "../batch-system.ts";
import { HELPER_PATH_FOLDERS, helperInstructions, runHelper, whyOutdated } from "../sudo-helper.ts";
import { query } from "./client.ts";

/** What an administrator does so that `user` can change nodes and jobs. Commands and the rule are whole lines. */
export function sudoInstructions(user: string, helper?: string): string[] {
  const lines = helperInstructions(user, helper);
  const settings = helperSettings();
  if (settings.length > 0)
    lines.push("As root, tell the helper where Slurm is, in /etc/drover/helper.conf:", ...settings);
  return lines;
}

/** One line for a process that Slurm has refused. */
export function howToGainPrivilege(whyNoHelper: string, helper: string | undefined): string {
  const user = userName();
  const steps = sudoInstructions(user, helper).join(" ");
  return `${user} is not a Slurm administrator, and ${whyNoHelper}. ${steps}`;
}

/** Why this process could not drain or repair a node, or undefined if it could. Changes nothing. */
export async function checkPrivilege(helper?: string): Promise<string | undefined> {
  if (process.getuid?.() === 0) return undefined;
  const helped = await runHelper(runCommand, helper, ["check"], BATCH_DEADLINE_MS);
  if (helped.kind === "done") return whyOutdated(runCommand, helper);
  if (helped.kind === "failed") return helped.cause;
  try {
    return (await administersSlurm()) ? undefined : howToGainPrivilege(helped.cause, helper);
  } catch (error) {
    return `${helped.cause}, and Slurm cannot say who administers it: ${messageOf(error)}`;
  }
}

async function administersSlurm(): Promise<boolean> {
  const config = await query(runCommand, ["scontrol", "show", "config"]);
  if (/^SlurmUser\s*= .*\((\d+)\)$/m.exec(config)?.[1] === String(process.getuid?.())) return true;
  if (!/^AccountingStorageType\s*= \S*slurmdbd$/m.test(config)) return false;
  const argv = ["sacctmgr", "--noheader", "--parsable2", "show", "user", `name=${userName()}`, "format=AdminLevel"];
  return (await query(runCommand, argv)).trim() === "Administrator";
}

/** What sudo's clean environment would hide from the helper. */
function helperSettings(): string[] {
  const settings: string[] = [];
  const scontrol = findProgram("scontrol");
  if (scontrol !== undefined && !HELPER_PATH_FOLDERS.includes(dirname(scontrol))) {
    settings.push(`PATH=${dirname(scontrol)}:/usr/bin:/bin`);
  }
  if (process.env.SLURM_CONF) settings.push(`SLURM_CONF=${process.env.SLURM_CONF}`);
  return settings;
}
