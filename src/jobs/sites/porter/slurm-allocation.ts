// Starts an attempt with `salloc --immediate`. Slurm grants or denies that within the call, whereas a batch job waits
// for the scheduler's next round.
//
// salloc stays on the submit host, in a session of its own, and gives the nodes back when the runner ends. The runner is
// the allocation's interactive step, which like a batch script takes nothing from the job's other steps.

import { spawn } from "node:child_process";
import { closeSync, openSync, readFileSync, rmSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import type { RunCommand } from "../../../base/command.ts";
import { DroverError } from "../../../base/errors.ts";
import { recordedProcess, recordProcess } from "../../../base/process-record.ts";
import { oneLine } from "../../../base/text.ts";
import { BATCH_DEADLINE_MS } from "../../../batch/batch-system.ts";
import { query } from "../../../batch/slurm/client.ts";
import { jobEnvironment } from "./environment.ts";
import { noteIn } from "./notes.ts";
import { Busy } from "./refusals.ts";
import type { Launch } from "./scheduler.ts";
import type { Workdir } from "./workdir.ts";

/** The note that names the salloc process. */
const KEEPER = "salloc";
const LOOK_EVERY_MS = 4;
const ONLY_OF_SBATCH = /^--(parsable|no-requeue|(output|open-mode|export)=.*)$/;
const GRANTED = /^salloc: Granted job allocation (\d+)\s*$/m;
const BUSY = /(?:Requested )?nodes are busy|Required node not available.*|partition configuration not available now/i;
const BEHIND_OTHERS = /insufficient priority|Unable to allocate resources: Connection timed out/i;
/** The scheduler may leave a new batch job unseen for `batch_sched_delay`, which is 3 s by default. */
const NEXT_ROUND_SECONDS = 4;
/** The scheduler has found no room for it. `Priority` says less: a job gets that as it is submitted behind any other. */
const WAITS_FOR_ROOM = /^Resources\s*$/m;
const STEP = ["srun", "--interactive", "--preserve-env", "--mpi=none", "--export=ALL", "--quiet"];
/** With these, an MPI program would take itself for a task of srun. A batch script has none of them. */
const AS_IN_A_BATCH_SCRIPT =
  "unset $(env | sed -nE 's/^((SLURM_(STEP|SRUN_COMM|LAUNCH_NODE|CPU_BIND|MPI_TYPE|DISTRIBUTION|EXPORT_ENV)|SRUN_DEBUG)[A-Z_]*)=.*/\\1/p')";

class BehindOthers extends Busy {}

/**
 * `options` are sbatch's. Gives the job's number, or throws Busy. Undefined if salloc has failed for another cause:
 * many sites restrict it, and sbatch will say whether the job is at fault.
 */
export async function allocateNow(
  launch: Launch,
  options: readonly string[],
  run: RunCommand,
): Promise<string | undefined> {
  try {
    return await allocate(launch, ["--immediate", ...options]);
  } catch (error) {
    if (!(error instanceof BehindOthers && (await mayFitInNextRound(launch, run).catch(() => false)))) throw error;
    return await allocate(launch, [`--immediate=${NEXT_ROUND_SECONDS}`, ...options]);
  }
}

/** Slurm denies it behind any pending job, also one that was just submitted and will leave room for both. */
async function mayFitInNextRound({ order }: Launch, run: RunCommand): Promise<boolean> {
  const inQueue = ["--noheader", `--partition=${order.queue}`];
  const [cpus, reasons] = await Promise.all([
    query(run, ["sinfo", ...inQueue, "--format=%C"]),
    query(run, ["squeue", ...inQueue, "--states=pending", "--format=%r"]),
  ]);
  const idle = Number(/^\d+\/(\d+)\/\d+\/\d+\s*$/m.exec(cpus)?.[1]);
  return idle >= order.resources.cpus && !WAITS_FOR_ROOM.test(reasons);
}

async function allocate({ folder, script }: Launch, options: readonly string[]): Promise<string | undefined> {
  const logPath = join(folder, "batch.log");
  const words = ["--no-bell", ...options.filter((option) => !ONLY_OF_SBATCH.test(option))];
  const command = [...STEP, "/bin/sh", "-c", `${AS_IN_A_BATCH_SCRIPT}\n${script}`];
  const log = openSync(logPath, "a", 0o600);
  const salloc = spawn("salloc", [...words, ...command], {
    cwd: folder,
    env: environmentForSalloc(),
    stdio: ["ignore", log, log],
    detached: true,
  });
  closeSync(log);
  salloc.unref();
  let hasEnded = false;
  for (const event of ["exit", "error"]) {
    salloc.on(event, () => {
      hasEnded = true;
    });
  }
  if (salloc.pid !== undefined) recordProcess(join(folder, KEEPER), salloc.pid);
  for (const deadline = performance.now() + BATCH_DEADLINE_MS; performance.now() < deadline; ) {
    const isLastLook = hasEnded;
    const said = readFileSync(logPath, "utf8");
    const number = GRANTED.exec(said)?.[1];
    if (number !== undefined) return number;
    if (isLastLook) return afterDenial(folder, said);
    await pause(LOOK_EVERY_MS);
  }
  salloc.kill("SIGTERM");
  throw new DroverError("salloc has not answered in time");
}

function afterDenial(folder: string, said: string): undefined {
  truncateSync(join(folder, "batch.log"));
  rmSync(join(folder, KEEPER), { force: true });
  if (BEHIND_OTHERS.test(said)) throw new BehindOthers("other jobs are ahead in the queue");
  const cause = BUSY.exec(said)?.[0];
  if (cause === undefined) return undefined;
  throw new Busy(`Slurm says: ${oneLine(cause)}`);
}

/** What a site tells its users to set for sbatch holds for salloc too. */
function environmentForSalloc(): NodeJS.ProcessEnv {
  const env = jobEnvironment();
  const paying = ["ACCOUNT", "QOS", "WCKEY"].map((name) => [`SALLOC_${name}`, env[`SBATCH_${name}`]]);
  return { ...env, ...Object.fromEntries(paying) };
}

/** Whether the attempt was given an allocation, and no salloc on this host looks after that. */
export function isUnkept(workdir: Workdir, id: string): boolean {
  if (noteIn(workdir, id, KEEPER) === undefined) return false;
  return recordedProcess(join(workdir.folder(id).path, KEEPER)) === undefined;
}
