// Whether this machine belongs to a PBS cluster, and where PBS's commands are. It runs no command.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { readFileIfPresent } from "../../base/files.ts";
import { findProgram } from "../../base/programs.ts";

const VARIABLES = ["PBS_CONF_FILE", "PBS_SERVER", "PBS_DEFAULT"];
// OpenPBS's settings, and TORQUE's as its source and the distributions place them.
const FILES = ["/etc/pbs.conf", "/var/spool/torque/server_name", "/var/lib/torque/server_name"];

export function pbsIsConfigured(env: NodeJS.ProcessEnv = process.env, root = "/"): boolean {
  const namesServer = VARIABLES.some((name) => env[name]) || FILES.some((file) => existsSync(join(root, file)));
  return namesServer && findPbsProgram("pbsnodes", env, root) !== undefined;
}

/** OpenPBS is on the PATH of login shells only, so its own settings are asked too. */
export function findPbsProgram(name: string, env: NodeJS.ProcessEnv = process.env, root = "/"): string | undefined {
  const prefix = env.PBS_EXEC ?? configuredPrefix(env.PBS_CONF_FILE ?? join(root, "/etc/pbs.conf"));
  const installed = prefix?.startsWith("/") ? findProgram(join(prefix, "bin", name)) : undefined;
  return installed ?? findProgram(name);
}

function configuredPrefix(file: string): string | undefined {
  const settings = [...(readFileIfPresent(file) ?? "").matchAll(/^\s*PBS_EXEC=(.*)$/gm)];
  return settings.at(-1)?.[1]?.trim();
}
