// The jobs that Slurm's controller has on this node. One may hold the node and have no process on it.

import { hostname } from "node:os";
import { describeFailure } from "../../../base/command.ts";
import { DroverError } from "../../../base/errors.ts";
import { succeeded } from "../../../batch/commands.ts";
import { slurmEnvironment, unreadable } from "../../../batch/slurm/client.ts";
import type { Census } from "../../../sensors/node/jobs/node-jobs.ts";
import { pbsJobIds } from "../../../sensors/node/jobs/pbs-tasks.ts";
import type { Machine } from "../../../sensors/node/machine.ts";
import { Lookups } from "./lookups.ts";

export interface ListedJob {
  readonly id: string;
  readonly uid: number;
  readonly phase: "running" | "ending" | "ended";
  /** Milliseconds since 1970. */
  readonly endsAt: number;
}

const HOLDS_NODE = /^(RUNNING|SUSPENDED|STOPPED|CONFIGURING|SIGNALING|RESIZING)$/;
const ENDING = /^(COMPLETING|STAGE_OUT)$/;

/** Throws where it cannot be known who has a job here. Under PBS the census is all that there is to know. */
export async function listedJobs(machine: Machine, { batch, jobs }: Census): Promise<ListedJob[]> {
  const cannotTell = (cause: string): DroverError => new DroverError(`cannot tell who has a job here: ${cause}`);
  if (batch === undefined) throw cannotTell("neither slurmd nor pbs_mom is running");
  if (batch === "pbs") {
    const [unseen] = pbsJobIds(machine.root).filter((id) => !jobs.has(id));
    if (unseen !== undefined) throw cannotTell(`job ${unseen} has no process on this node`);
    return [];
  }
  // A recorded tree has no controller to ask.
  if (machine.root !== "/") return [];
  const [host] = hostname().split(".");
  const argv = ["squeue", "--all", "--noheader", "--states=all", `--nodelist=${host}`, "--format=%U %T %e %A"];
  const result = await machine.shared(Lookups).run(argv, undefined, slurmEnvironment());
  if (!succeeded(result)) throw cannotTell(describeFailure("squeue", result));
  return result.stdout.split("\n").filter(Boolean).map(jobIn);
}

function jobIn(line: string): ListedJob {
  const [, uid, state = "", end, id] = /^(\d+) (\S+) (\S+) (\d+)$/.exec(line) ?? [];
  if (id === undefined) throw unreadable("jobs", "a field is malformed", line);
  const job = { id, uid: Number(uid), endsAt: Number(end) * 1000 };
  if (HOLDS_NODE.test(state)) return { ...job, phase: "running" };
  return { ...job, phase: ENDING.test(state) ? "ending" : "ended" };
}
