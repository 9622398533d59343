// The command and the environment with which each kind of launcher starts the ranks.

import { writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { shellQuote } from "../../base/shell-words.ts";
import type { MpiFlavour } from "../../contracts/job-spec.ts";
import { type Allocation, total } from "./allocation.ts";
import type { Geometry } from "./geometry.ts";
import { flavourVariable, type Installation } from "./installation.ts";
import type { Environment } from "./request.ts";
import { switchIn, textIn, wordsIn } from "./variables.ts";

/** An MPI that is started by another's launcher would run each rank alone. It fails on this value instead, and prints it. */
const WRONG_LAUNCHER = "drover-wrong-launcher";
/** In what such a program prints. Newer MPICH notices by itself. */
export const MET_WRONG_LAUNCHER = new RegExp(`${WRONG_LAUNCHER}|unsupported PMI version`);
// Isolated, Open MPI prints its failure itself. Its daemon can lose the message.
const AGAINST_OPEN_MPI = { OMPI_MCA_ess_singleton_isolated: "1", OMPI_MCA_pml: WRONG_LAUNCHER };

// The program's words travel in a variable: launchers take `:` and `--mca` for their own, wherever they stand.
export const RANK_COMMAND = ["/bin/sh", "-c", 'set -u; eval "$DROVER_RANK_SCRIPT"'];
export const HOSTS_OWN =
  /^(_|HOSTNAME|HOST|PWD|OLDPWD|SHLVL|TMP|TMPDIR|DISPLAY|CUDA_VISIBLE_DEVICES|ROCR_VISIBLE_DEVICES|(SLURMD?|PBS|SGE|LSB|LSF|SSH|XDG|OMPI|PMIX|PRTE)_\w*)$/;

export const AS_ROOT = process.getuid?.() === 0 && { OMPI_ALLOW_RUN_AS_ROOT: "1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM: "1" };

export interface LaunchPlan {
  readonly installation: Installation;
  readonly allocation: Allocation;
  readonly geometry: Geometry;
  /** A private folder on this host. */
  readonly scratch: string;
}

export interface LaunchCommand {
  readonly argv: readonly string[];
  readonly env: Environment;
}

/** Runs `script` in sh once for each rank, in `folder`. */
export function launchCommand(plan: LaunchPlan, script: string, folder: string, given: Environment): LaunchCommand {
  const { launcher } = plan.installation;
  const ranks = String(total(plan.geometry.ranks));
  // After `sbatch --export=NONE`, srun would pass on nothing. And a step that found the last one still ending
  // would wait for up to a minute.
  const exported = plan.allocation.scheduler === "slurm" && { SLURM_EXPORT_ENV: "ALL", SLURM_OVERLAP: "1" };
  const env = { ...given, ...exported, DROVER_MPI_RANKS: ranks, DROVER_RANK_SCRIPT: script };
  const own = LAUNCHERS[launcher.kind](plan, ranks, folder, env);
  return {
    argv: [...launcher.argv, ...own.argv, ...extraWords(env, plan.installation), ...RANK_COMMAND],
    env: own.env,
  };
}

/** The site's and the user's own options for the launcher. */
export function extraWords(env: Environment, { flavour }: Installation): string[] {
  const variables = [
    flavourVariable(env, flavour, "MPIEXEC_PARAMS") ?? flavourVariable(env, flavour, "MPIRUN_PARAMS"),
    "I2G_MPI_MPIEXEC_PARAMS",
    "MPI_GLOBAL_PARAMS",
    "MPI_LOCAL_PARAMS",
  ];
  return variables.flatMap((name) => (name === undefined ? [] : wordsIn(env, name)));
}

/** Adds to a launcher's command, before the ranks'. */
export function withOptions(argv: readonly string[], options: readonly string[]): string[] {
  return [...argv.slice(0, -RANK_COMMAND.length), ...options, ...argv.slice(-RANK_COMMAND.length)];
}

/** For ranks that this flavour's own launcher starts. */
export function againstOtherMpi(flavour: MpiFlavour): Environment {
  return flavour === "mpich" ? AGAINST_OPEN_MPI : { PMI_FD: undefined, PMI_PORT: WRONG_LAUNCHER };
}

/** For ranks without input. Hydra can die of SIGPIPE if it passes the end of its input to ranks that have gone. */
export const NO_INPUT = { launcher: "pipe", script: "exec </dev/null; " } as const;

export function execScript(words: readonly string[]): string {
  return `exec ${words.map(shellQuote).join(" ")}`;
}

type Builder = (plan: LaunchPlan, ranks: string, folder: string, env: Environment) => LaunchCommand;

const openMpi: Builder = ({ allocation, geometry, scratch }, ranks, folder, given) => {
  const { isOversubscribed, ranksAHost } = geometry;
  const agent = textIn(given, "MPI_START_SSH_AGENT");
  const isCrowded = [...geometry.ranks.values()].some((count) => count > availableParallelism());
  const hasThreads = switchIn(given, "MPI_USE_OMP") || Number(given.OMP_NUM_THREADS) > 1;
  const env: Environment = {
    // Spinning ranks would take the CPU from the one that they wait for.
    ...(isCrowded && { OMPI_MCA_mpi_yield_when_idle: "1" }),
    // Without a scheduler's CPU sets, every job on a host would be bound to its first cores.
    ...((isCrowded || hasThreads || allocation.scheduler === "none") && { OMPI_MCA_hwloc_base_binding_policy: "none" }),
    ...AS_ROOT,
    ...(agent !== undefined && { OMPI_MCA_plm_rsh_agent: agent }),
    ...given,
    ...againstOtherMpi("openmpi"),
  };
  const hostFile = writeHosts(scratch, geometry, (host, count) => `${host} slots=${count}`);
  const argv = ["-n", ranks, "--hostfile", hostFile, "--wdir", folder];
  if (isOversubscribed) argv.push("--oversubscribe");
  if (ranksAHost !== undefined) argv.push("--map-by", `ppr:${ranksAHost}:node`);
  // Open MPI 5 would put the whole surplus on the first host.
  else if (isOversubscribed) argv.push("--map-by", "node");
  // Over ssh, Open MPI passes on only what is named. It refuses -x beside a list of the site's.
  const names = Object.keys(env).filter(
    (name) => /^\w+$/.test(name) && !HOSTS_OWN.test(name) && env[name] !== undefined,
  );
  const listed = textIn(env, "OMPI_MCA_mca_base_env_list");
  if (listed !== undefined) return { argv, env: { ...env, OMPI_MCA_mca_base_env_list: [...names, listed].join(";") } };
  const needsNames = allocation.scheduler !== "slurm" && geometry.ranks.size > 1;
  return { argv: needsNames ? [...argv, ...names.flatMap((name) => ["-x", name])] : argv, env };
};

const hydra: Builder = ({ geometry, scratch }, ranks, folder, env) => {
  const agent = textIn(env, "MPI_START_SSH_AGENT");
  const hostFile = writeHosts(scratch, geometry, (host, count) => `${host}:${count}`);
  const remoteShell = agent === undefined ? [] : ["-launcher", "rsh", "-launcher-exec", agent];
  return {
    argv: [...remoteShell, "-f", hostFile, "-n", ranks, "-wdir", folder],
    env: { ...env, ...againstOtherMpi("mpich") },
  };
};

const srun: Builder = ({ geometry, installation }, ranks, folder, env) => {
  const counts = new Set(geometry.ranks.values());
  const even = counts.size === 1 ? [`--ntasks-per-node=${[...counts][0]}`] : [];
  // Since 22.05 a step does not inherit it.
  const cpus =
    env.SLURM_CPUS_PER_TASK && !geometry.isOversubscribed ? [`--cpus-per-task=${env.SLURM_CPUS_PER_TASK}`] : [];
  return {
    argv: [
      `--ntasks=${ranks}`,
      `--nodes=${geometry.ranks.size}`,
      ...even,
      ...cpus,
      `--chdir=${folder}`,
      "--kill-on-bad-exit=1",
    ],
    env: withoutSingletons(installation, env),
  };
};

/** `-n` is the one option that the MPI standard gives every mpiexec. */
const other: Builder = ({ installation }, ranks, _folder, env) => ({
  argv: ["-n", ranks],
  env: withoutSingletons(installation, env),
});

const LAUNCHERS = { openmpi: openMpi, mpich: hydra, srun, other };

/** A launcher that speaks MPICH's protocol overrides PMI_PORT. */
function withoutSingletons({ flavour }: Installation, env: Environment): Environment {
  return { PMI_PORT: WRONG_LAUNCHER, ...env, ...(flavour === "mpich" && AGAINST_OPEN_MPI) };
}

function writeHosts(scratch: string, geometry: Geometry, line: (host: string, count: number) => string): string {
  const path = join(scratch, "launcher-hosts");
  writeFileSync(path, [...geometry.ranks].map(([host, count]) => `${line(host, count)}\n`).join(""));
  return path;
}
