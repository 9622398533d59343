// The environment in which a job's programs run: the batch job's, then the setup's, then the job's own.

import { join } from "node:path";
import { plural } from "../base/text.ts";
import type { AttemptOrder } from "../contracts/attempt.ts";
import { ranksOf } from "../contracts/job-spec.ts";
import type { AttemptFolder } from "./attempt-folder.ts";
import {
  ATTEMPT_MARK,
  describeJob,
  type Environment,
  SHARING_MARK,
  STEP_MARK,
  withSettings,
} from "./job-environment.ts";
import type { Workplace } from "./job-program.ts";
import { installShim } from "./mpi/shim.ts";
import { joinWords } from "./mpi/variables.ts";
import type { Recorder } from "./recorder.ts";
import type { SetupPlace } from "./setup.ts";

interface Attempt {
  readonly folder: AttemptFolder;
  readonly order: AttemptOrder;
  readonly recorder: Recorder;
}

/** A script's `srun` starts in its folder on every host, so that cannot be on one host's disk. */
export function mayUseScratch({ payload, resources }: AttemptOrder): boolean {
  return payload.batchScript === undefined || (resources.hosts ?? ranksOf(resources)) === 1;
}

export async function makeWorkplace(attempt: Attempt, place: Omit<SetupPlace, "env">): Promise<Workplace> {
  const { folder, order } = attempt;
  const { launcher, environment, batchScript } = order.payload;
  const { cpusARank } = order.resources;
  const isShared = order.payload.performanceLoss !== undefined || process.env[SHARING_MARK] !== undefined;
  const marksSteps = isShared && process.env.SLURM_JOB_ID !== undefined;
  const mark = { [ATTEMPT_MARK]: folder.path, ...(marksSteps && { [STEP_MARK]: folder.path }) };
  const own = {
    ...describeJob(order),
    ...(cpusARank !== undefined && !batchScript && { OMP_NUM_THREADS: String(cpusARank) }),
    ...(launcher && { DROVER_MPI_LAUNCHER: joinWords(launcher) }),
  };
  const env = await afterSetup(attempt, { ...place, env: { ...process.env, ...own, ...mark, PWD: place.cwd } });
  const drover = [process.execPath, ...process.argv.slice(1, 2)];
  const shim = installShim({ folder: join(folder.path, "bin"), drover, cpus: ranksOf(order.resources) }, env);
  return { cwd: place.cwd, env: { ...withSettings({ ...env, ...shim, PWD: place.cwd }, environment), ...mark } };
}

/** sbatch would have passed a login's environment on, `module` included, so a script always gets one. */
async function afterSetup({ order, recorder }: Attempt, place: SetupPlace): Promise<Environment> {
  const { setup = [], batchScript } = order.payload;
  if (setup.length === 0 && batchScript === undefined) return place.env;
  recorder.stage("setup", "running");
  const [{ runSetup }, { adoptLimits }] = await Promise.all([import("./setup.ts"), import("./setup-limits.ts")]);
  const { env, umask, limits } = await runSetup(setup, place);
  // The owner's own rights stay, since the runner's files are made under it too.
  process.umask(umask & 0o077);
  const warnings = await adoptLimits(limits);
  for (const warning of warnings) recorder.warn(warning);
  const lines = setup.flatMap((entry) => entry.trim().split("\n")).length;
  recorder.stage("setup", warnings.length > 0 ? "warning" : "ok", `${plural(lines, "line")} in a login shell`);
  return env;
}
