// When Slurm would start a job, by `sbatch --test-only`, which submits nothing.

import { type CommandResult, runCommand } from "../../../../base/command.ts";
import { oneLine } from "../../../../base/text.ts";
import { SlurmBatch } from "../../../../batch/slurm/slurm-batch.ts";
import type { AttemptOrder } from "../../../../contracts/attempt.ts";
import type { StartEstimate } from "../../../../contracts/site-data.ts";
import { SiteRefused } from "../../job-site.ts";
import { jobEnvironment } from "../environment.ts";
import { withHabits } from "../habits.ts";
import type { Post } from "../post.ts";
import { submissionError } from "../refusals.ts";
import { SlurmScheduler } from "../slurm.ts";
import { sbatchOptions } from "../slurm-request.ts";

const DEADLINE_MS = 10_000;

export async function estimateStarts(post: Post, orders: readonly AttemptOrder[]): Promise<StartEstimate[]> {
  if (!(post.scheduler instanceof SlurmScheduler)) return orders.map(() => null);
  const needsNodes = orders.some(({ hostlist, resources }) => hostlist !== null || resources.gpuModel !== null);
  const nodes = needsNodes ? await new SlurmBatch({ run: runCommand }).nodes() : [];
  const estimate = async (asked: AttemptOrder): Promise<StartEstimate> => {
    try {
      const order = withHabits(asked, post.settings);
      const ofQueue = nodes.filter(({ partitions }) => partitions.includes(order.queue));
      const argv = ["sbatch", "--test-only", ...sbatchOptions(order, post.workdir.path, ofQueue)];
      const env = { ...jobEnvironment(), SLURM_TIME_FORMAT: "%s" };
      const result = await runCommand(argv, { cwd: "/", env, input: "#!/bin/sh\n", timeoutMs: DEADLINE_MS });
      return estimateIn(result, order, Date.now());
    } catch (error) {
      if (error instanceof SiteRefused) return { refusal: oneLine(error.message, 1000) };
      throw error;
    }
  };
  return await Promise.all(orders.map(estimate));
}

/** `now` is by the site's own clock. A wrapper that drops SLURM_TIME_FORMAT leaves the time in the site's zone. */
export function estimateIn(result: CommandResult, order: AttemptOrder, now: number): StartEstimate {
  if (result.kind !== "exited") return null;
  const [, time] = /\bJob \d+ to start at (\d{9,11}|\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)\b/.exec(result.stderr) ?? [];
  if (time !== undefined) {
    const start = time.includes("T") ? Date.parse(time) : Number(time) * 1000;
    return Number.isNaN(start) ? null : { seconds: Math.max(0, Math.floor((start - now) / 1000)) };
  }
  if (result.status === 0) return null;
  const error = submissionError("sbatch", result, order);
  return error instanceof SiteRefused ? { refusal: oneLine(error.message, 1000) } : null;
}
