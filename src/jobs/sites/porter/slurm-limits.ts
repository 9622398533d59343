// How many jobs Slurm takes: what its configuration says, and what only sbatch's refusals tell.

import type { RunCommand } from "../../../base/command.ts";
import { query } from "../../../batch/slurm/client.ts";
import { NoRoom } from "./refusals.ts";
import type { Taken } from "./scheduler.ts";

const DEFAULT_ARRAY_SIZE = 1001;
export const SHARE_USED = "this account has half of the room that MaxJobCount leaves";

export interface Limits {
  /** 0 where arrays are turned off. */
  readonly arrayTasks: number;
  /** How many more jobs this account should submit. */
  readonly share: number;
}

/** What cannot be read is left to sbatch to refuse. */
export async function readLimits(run: RunCommand): Promise<Limits> {
  const [config, owners] = await Promise.all([
    query(run, ["scontrol", "show", "config"]).catch(() => ""),
    // Jobs that have ended count too, until Slurm forgets them.
    query(run, ["squeue", "--all", "--array", "--states=all", "--noheader", "--format=%U"]).catch(() => ""),
  ]);
  const numberAt = (pattern: RegExp, otherwise = Number.POSITIVE_INFINITY): number =>
    Number(pattern.exec(config)?.[1] ?? otherwise);
  const arraySize = numberAt(/^MaxArraySize += (\d+)/m, DEFAULT_ARRAY_SIZE);
  const jobs = owners.split("\n").filter((line) => /^\d+$/.test(line));
  const own = jobs.filter((uid) => Number(uid) === process.getuid?.()).length;
  // A full table refuses everyone's jobs, so a sweep takes only half of what the others leave.
  const room = numberAt(/^MaxJobCount += (\d+)/m) - (jobs.length - own);
  return { arrayTasks: Math.min(arraySize, numberAt(/\bmax_array_tasks=(\d+)/)), share: Math.floor(room / 2) - own };
}

/**
 * Submits all at once, or else as many as fit, found by halving. Limits on submitted jobs may lie on any association or
 * QOS above a person, who often may not read them.
 */
export async function submitMost(
  wanted: number,
  isLate: () => boolean,
  submit: (from: number, count: number) => Promise<string[]>,
): Promise<Taken> {
  const batchIds: string[] = [];
  let refusal: { readonly error: NoRoom; tooMany: number } | undefined;
  for (let count = wanted; count > 0 && !isLate(); count = Math.floor((refusal?.tooMany ?? 0) / 2)) {
    try {
      batchIds.push(...(await submit(batchIds.length, count)));
      if (refusal) refusal.tooMany -= count;
    } catch (error) {
      if (!(error instanceof NoRoom)) return { batchIds, error };
      refusal = { error, tooMany: count };
    }
  }
  return { batchIds, error: refusal?.error };
}
