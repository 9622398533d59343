// The phases of jobs, and the history of their runs.

import type { EndedJob } from "./batch.ts";

/** Slurm shows a task of an array as `7_3`, but its nodes know it by a number of its own. */
export type KnownOnNodes<Job> = Job & { readonly idOnNodes?: string };
export type EndedRun = KnownOnNodes<EndedJob>;
