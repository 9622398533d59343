// Whose processes and jobs are on the node, for the steps that end what is left of others.

import { DroverError, messageOf } from "../../../base/errors.ts";
import type { Occupancy } from "../../../contracts/step-site.ts";
import { isDaemon, NodeJobs } from "../../../sensors/node/jobs/node-jobs.ts";
import type { Process } from "../../../sensors/node/jobs/process-list.ts";
import type { Machine } from "../../../sensors/node/machine.ts";
import { type ListedJob, listedJobs } from "./listed-jobs.ts";
import { HIDDEN_PROCESSES, Lookups } from "./lookups.ts";

const PIDS_A_CALL = 2000;

/** Processes are listed first, so that the batch system's answer covers the job of each. */
export async function occupancyOf(machine: Machine): Promise<Occupancy> {
  const census = machine.shared(NodeJobs).take();
  if (census.partial) throw new DroverError(HIDDEN_PROCESSES);
  const living = [...census.processes.values()].filter(({ state }) => state !== "Z");
  const outside = living.filter(({ pid, uid }) => uid !== 0 && !census.jobOf.has(pid));
  const origins = await originsOf(outside, machine);
  let listed: ListedJob[] = [];
  let doubt: string | undefined;
  try {
    listed = (await listedJobs(machine, census)).filter(({ phase }) => phase !== "ended");
  } catch (error) {
    doubt = messageOf(error);
  }

  const present = new Set(listed.map(({ id }) => id));
  const owners = new Set(listed.map(({ uid }) => uid));
  for (const { id, members } of census.jobs.values()) {
    // Only Slurm's word, with no daemon of the job left here, shows that a job with processes is over.
    const tended = census.batch !== "slurm" || id === "" || members.some((one) => isDaemon(one, "slurmstepd"));
    if (!tended && !present.has(id)) continue;
    present.add(id);
    for (const { uid } of members) owners.add(uid);
  }
  const processes = living.map(({ pid, startTicks, uid }) => {
    return { pid, startTicks, uid, job: census.jobOf.get(pid)?.id ?? origins.get(pid) };
  });
  const listedAsRunning = listed.filter(({ phase }) => phase === "running").map(({ id }) => id);
  // While Slurm's controller cannot be asked, a job that has its daemon here may be running.
  const running = doubt !== undefined && census.batch === "slurm" ? present : new Set(listedAsRunning);
  return { processes, running, present, owners, doubt };
}

/** The job that each process's environment names. A process that lies about it decides no fate but its own. */
async function originsOf(processes: readonly Process[], machine: Machine): Promise<Map<number, string>> {
  const origins = new Map<number, string>();
  // Reading the memory of one that is stuck in the kernel can hang.
  const paths = processes.filter(({ state }) => state !== "D").map(({ pid }) => `/proc/${pid}/environ`);
  for (let from = 0; from < paths.length; from += PIDS_A_CALL) {
    const argv = ["grep", "-asHzE", "-m1", "^(SLURM_JOB_ID|PBS_JOBID)=[0-9]", ...paths.slice(from, from + PIDS_A_CALL)];
    const result = await machine.shared(Lookups).run(argv);
    for (const line of result.kind === "exited" ? result.stdout.split("\0") : []) {
      const [, pid, job] = /^\/proc\/(\d+)\/environ:\w+=(\S{1,128})$/.exec(line) ?? [];
      if (job !== undefined) origins.set(Number(pid), job);
    }
  }
  return origins;
}
