// A queue's running and waiting jobs, and how long a new job is likely to wait. docs/information.md has the formula.

import type { BatchJob } from "../../contracts/batch.ts";
import type { Queue } from "../../contracts/site-model.ts";
import { meanOf, sum } from "./statistics.ts";

type Backlog = Pick<Queue, "runningJobs" | "waitingJobs" | "estimatedWaitSeconds" | "worstWaitSeconds">;
type Situation = Pick<Queue, "name" | "status" | "policy" | "usableSlots" | "freeSlots">;

const RUNNING = ["running", "configuring"];
const USUAL_RUN_SECONDS = 3600;
const SHORTEST_RUN_SECONDS = 60;

export function backlogOf(queue: Situation, allJobs: readonly BatchJob[] | undefined, now: number): Backlog {
  if (allJobs === undefined) {
    return { runningJobs: null, waitingJobs: null, estimatedWaitSeconds: null, worstWaitSeconds: null };
  }
  const jobs = allJobs.filter(({ partition }) => partition === queue.name || isAmongSeveral(queue.name, partition));
  const running = jobs.filter(({ state }) => RUNNING.includes(state));
  const waiting = jobs.filter(({ state }) => state === "pending");
  const waitingSlots = sum(waiting.map((job) => tasksOf(job) * job.cpus));
  return {
    runningJobs: running.length,
    waitingJobs: sum(waiting.map(tasksOf)),
    ...waitOf(queue, waitingSlots, runSeconds(queue, running, now)),
  };
}

/** A job may wait in several partitions, and runs in the first that has room. */
function isAmongSeveral(name: string, partitions: string): boolean {
  return partitions.includes(",") && partitions.split(",").includes(name);
}

/** Slurm lists the waiting tasks of an array as one job, such as `42_[1-99:2,120%5]`. */
function tasksOf({ id }: BatchJob): number {
  const ranges = /_\[([^%\]]*)/.exec(id)?.[1];
  if (ranges === undefined) return 1;
  const counts = [...ranges.matchAll(/(\d+)(?:-(\d+)(?::([1-9]\d*))?)?/g)].map(([, first, last = first, step = 1]) =>
    // A long list is cut, perhaps within a number.
    Math.max(1, Math.floor((Number(last) - Number(first)) / Number(step)) + 1),
  );
  return sum(counts) || 1;
}

/** A job that is seen running is on average half done. */
function runSeconds({ policy }: Situation, running: readonly BatchJob[], now: number): number {
  const age = meanOf(running.map(({ startedAt }) => (startedAt === null ? undefined : (now - startedAt) / 1000)));
  const seconds = age === null ? USUAL_RUN_SECONDS : Math.max(2 * age, SHORTEST_RUN_SECONDS);
  return Math.min(seconds, policy.maxWallSeconds ?? seconds);
}

function waitOf(
  { status, policy, usableSlots, freeSlots }: Situation,
  waitingSlots: number,
  jobSeconds: number,
): Pick<Backlog, "estimatedWaitSeconds" | "worstWaitSeconds"> {
  const startsJobs = usableSlots > 0 && (status === "production" || status === "draining");
  if (!startsJobs) return { estimatedWaitSeconds: null, worstWaitSeconds: null };
  const turns = Math.max(0, waitingSlots + 1 - freeSlots) / usableSlots;
  if (turns === 0) return { estimatedWaitSeconds: 0, worstWaitSeconds: 0 };
  return {
    estimatedWaitSeconds: Math.ceil(turns * jobSeconds),
    worstWaitSeconds: policy.maxWallSeconds && Math.ceil(turns) * policy.maxWallSeconds,
  };
}
