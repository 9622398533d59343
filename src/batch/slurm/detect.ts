// Whether this machine belongs to a Slurm cluster. It runs no command: a client with no configuration
// asks DNS for a controller, and one whose controller is down waits for it.

import { existsSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { findProgram } from "../../base/programs.ts";

// The last is set in Slurm's hooks.
const VARIABLES = ["SLURM_CONF", "SLURM_CONF_SERVER", "SLURMD_NODENAME"];
// The last is where a configless slurmd or sackd keeps its copy.
const FOLDERS = ["/etc/slurm", "/etc/slurm-llnl", "/run/slurm/conf"];

export function slurmIsConfigured(env: NodeJS.ProcessEnv = process.env, root = "/"): boolean {
  if (VARIABLES.some((name) => env[name])) return true;
  const scontrol = findProgram("scontrol");
  if (scontrol === undefined) return false;
  const ownPrefix = join(dirname(realpathSync(scontrol)), "../etc");
  return [...FOLDERS, ownPrefix].some((folder) => existsSync(join(root, folder, "slurm.conf")));
}
