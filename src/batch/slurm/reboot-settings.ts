// What the controller's configuration says of reboots.

import { type RunCommand, runCommand } from "../../base/command.ts";
import { query, unreadable } from "./client.ts";

export const NO_REBOOT_PROGRAM =
  "Slurm has no RebootProgram. Add `RebootProgram=/sbin/reboot` to slurm.conf on every machine, " +
  "then run `scontrol reconfigure`";

export interface RebootSettings {
  readonly program: string | undefined;
  /** After this long, Slurm marks a node as down that has not come back. */
  readonly timeoutMs: number;
}

export async function readRebootSettings(run: RunCommand = runCommand): Promise<RebootSettings> {
  const config = await query(run, ["scontrol", "show", "config"]);
  const program = /^RebootProgram *= (.*)$/m.exec(config)?.[1]?.trim();
  const timeout = /^ResumeTimeout *= (\d+|INFINITE)\b/m.exec(config)?.[1];
  if (program === undefined || timeout === undefined) {
    throw unreadable("configuration", "no RebootProgram or ResumeTimeout is listed", config);
  }
  return {
    program: program === "" || program === "(null)" ? undefined : program,
    timeoutMs: timeout === "INFINITE" ? Infinity : Number(timeout) * 1000,
  };
}
