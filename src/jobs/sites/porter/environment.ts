// The environment that is passed on to a job, and to the command that submits it.

import { expandVariables } from "../../../runner/job-environment.ts";

/** Drover's own settings, and the traces of an allocation or an MPI job in which the broker was started. */
const WITHHELD = /^(DROVER|SLURMD?|SBATCH|SALLOC|SRUN|PBS|PMIX?|LSB|I2G_MPI|MPI_START)_|^(PE_HOSTFILE|NSLOTS|JOB_ID)$/;
const FINDS_THE_CLUSTER = /^(SLURM_(CONF|CONF_SERVER|JWT|SACK_\w+)|PBS_(CONF_FILE|SERVER|DEFAULT|EXEC))$/;
/** Sites tell their users to set these, and they change nothing of what a job gets. */
const PAYS_FOR_THE_JOB = /^(SBATCH_(ACCOUNT|QOS|WCKEY)|SLURM_ACCOUNT)$/;

/** A site's `environment`, in its order. */
export function setVariables(settings: readonly string[], env: NodeJS.ProcessEnv = process.env): void {
  for (const setting of settings) {
    const name = setting.slice(0, setting.indexOf("="));
    env[name] = expandVariables(setting.slice(name.length + 1), env, `the variable ${name}`);
  }
}

export function jobEnvironment(env: NodeJS.ProcessEnv = process.env): NodeJS.ProcessEnv {
  const isKept = (name: string): boolean =>
    !WITHHELD.test(name) || FINDS_THE_CLUSTER.test(name) || PAYS_FOR_THE_JOB.test(name);
  return Object.fromEntries(Object.entries(env).filter(([name]) => isKept(name)));
}
