// Reads squeue. A job's name is any text that its owner likes, so fields end with a mark that nobody can guess.

import type { BatchJob } from "../../contracts/batch.ts";
import type { KnownOnNodes } from "../../contracts/jobs.ts";
import { parseNodeList, unreadable } from "./client.ts";

export const JOBS_COMMAND = ["squeue", "--all", "--local", "--sort=i"];

// The name is cut, so that long names cannot push the listing over its size limit.
const FIELDS = ["%i", "%u", "%P", "%T", "%N", "%C", "%S", "%128j", "%A"];

/** The format goes in the environment, since any user can read a command line. */
export function jobsEnvironment(mark: string): NodeJS.ProcessEnv {
  // Without SLURM_BITSTR_LEN the id of a pending array is cut at 31 characters.
  return { SQUEUE_FORMAT: FIELDS.join(mark) + mark, SLURM_BITSTR_LEN: "256" };
}

export function parseJobs(output: string, mark: string): BatchJob[] {
  // The heading tells an empty queue from a command that printed nothing.
  if (!output.startsWith(`JOBID${mark}`)) throw unreadable("jobs", "no heading", output);
  const cells = output.split(mark);
  if (cells.pop() !== "\n" || cells.length % FIELDS.length !== 0) {
    throw unreadable("jobs", "the output is cut short", "");
  }
  const jobs: BatchJob[] = [];
  for (let start = FIELDS.length; start < cells.length; start += FIELDS.length) {
    jobs.push(parseJob(cells.slice(start, start + FIELDS.length)));
  }
  return jobs;
}

function parseJob(cells: readonly string[]): KnownOnNodes<BatchJob> {
  const [id = "", user = "", partition = "", state = "", hostlist = "", cpus = "", start = "", name = ""] = cells;
  const valid = /^\n\d\S*$/.test(id) && /^\S+$/.test(state) && /^\d+$/.test(cpus) && /^(\d+|[A-Za-z/]+)$/.test(start);
  if (!valid) throw unreadable("jobs", "a field is malformed", cells.join(" "));
  const nodes = parseNodeList("jobs", hostlist);
  // For a job that has no nodes yet, Slurm prints when it expects it to start.
  const started = nodes.length > 0 && /^\d/.test(start);
  const idOnNodes = cells.at(-1);
  return {
    id: id.slice(1),
    ...(started && idOnNodes && idOnNodes !== id.slice(1) ? { idOnNodes } : {}),
    name: name.trimEnd(),
    user,
    partition,
    state: state.toLowerCase(),
    nodes,
    cpus: Number(cpus),
    startedAt: started ? Number(start) * 1000 : null,
  };
}
