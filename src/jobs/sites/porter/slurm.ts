// Attempts as jobs of Slurm.

import { describeFailure, type RunCommand, runCommand } from "../../../base/command.ts";
import { DroverError, messageOf } from "../../../base/errors.ts";
import { BATCH_DEADLINE_MS } from "../../../batch/batch-system.ts";
import { inGroups, succeeded } from "../../../batch/commands.ts";
import { newMark, query, slurmEnvironment, unreadable } from "../../../batch/slurm/client.ts";
import { OUTCOMES } from "../../../batch/slurm/job-record.ts";
import { SlurmBatch } from "../../../batch/slurm/slurm-batch.ts";
import type { AttemptOrder } from "../../../contracts/attempt.ts";
import type { BatchNode } from "../../../contracts/batch.ts";
import { readBatchState } from "../../../info/model/batch-state.ts";
import type { BatchState } from "../../../info/model/inputs.ts";
import { type AttemptRef, SiteRefused } from "../job-site.ts";
import { jobEnvironment } from "./environment.ts";
import { submissionError } from "./refusals.ts";
import {
  type BatchSighting,
  isAlive,
  type Launch,
  liveJobsOf,
  type NamedJob,
  type Scheduler,
  sightingsOf,
} from "./scheduler.ts";
import { batchIdIn, byCluster, joinBatchId, sbatchOptions } from "./slurm-request.ts";

const WAITING = /^(PENDING|CONFIGURING|REQUEUE\w*|RESV_DEL_HOLD|SPECIAL_EXIT)$/;
const ACCOUNTING_DEADLINE_MS = 5000;
/** One argument may have 128 KiB. */
const IDS_IN_A_COMMAND = 10_000;

export class SlurmScheduler implements Scheduler {
  private readonly batch: SlurmBatch;

  constructor(private readonly run: RunCommand = runCommand) {
    this.batch = new SlurmBatch({ run });
  }

  state(): Promise<BatchState> {
    return readBatchState(this.batch);
  }

  async submit({ order, folder, script }: Launch): Promise<string> {
    const argv = ["sbatch", ...sbatchOptions(order, folder, await this.queueNodes(order))];
    const options = { cwd: folder, env: jobEnvironment(), input: script, timeoutMs: BATCH_DEADLINE_MS };
    const result = await this.run(argv, options);
    if (!succeeded(result)) throw submissionError("sbatch", result, order);
    const batchId =
      batchIdIn(result.stdout) ?? (await this.look([{ id: order.id, batchId: null }])).get(order.id)?.batchId;
    if (batchId === undefined) throw unreadable("answer to sbatch", "no job id", result.stdout);
    return batchId;
  }

  async look(attempts: readonly AttemptRef[]): Promise<Map<string, BatchSighting>> {
    const listed = sightingsOf(attempts, await this.listed(attempts));
    const forgotten = attempts.filter(({ id }) => !listed.has(id));
    return new Map([...sightingsOf(forgotten, await this.accounted(forgotten)), ...listed]);
  }

  async cancel(attempts: readonly AttemptRef[]): Promise<void> {
    const jobs = liveJobsOf(attempts, await this.listed(attempts));
    for (const [cluster, numbers] of byCluster(jobs.map(({ batchId }) => batchId))) {
      for (const some of inGroups(numbers, IDS_IN_A_COMMAND)) {
        // With --quiet, a job that has ended meanwhile is no error.
        const argv = ["scancel", "--quiet", ...clusterOption(cluster), ...some];
        const result = await this.run(argv, { env: slurmEnvironment(), timeoutMs: BATCH_DEADLINE_MS });
        if (!succeeded(result)) throw new DroverError(describeFailure("scancel", result));
      }
    }
  }

  /** Asks Slurm only where the request depends on the nodes. */
  private async queueNodes({ queue, hostlist, resources }: AttemptOrder): Promise<BatchNode[]> {
    if (hostlist === null && resources.gpuModel === null) return [];
    try {
      return (await this.batch.nodes()).filter(({ partitions }) => partitions.includes(queue));
    } catch (cause) {
      throw new SiteRefused(messageOf(cause), "site", { cause });
    }
  }

  /** All jobs of this account that the controllers remember. No ids are given: squeue fails on one that it has forgotten. */
  private async listed(attempts: readonly AttemptRef[]): Promise<NamedJob[]> {
    const clusters = new Set([undefined, ...byCluster(attempts.map(({ batchId }) => batchId)).keys()]);
    const lists = [...clusters].map((cluster) =>
      this.listedOn(cluster).catch(async (error: unknown) => {
        // --clusters needs the accounting database, which this cluster's own jobs can do without.
        if (cluster === undefined || cluster !== (await this.clusterName())) throw error;
        return [];
      }),
    );
    // An id with its cluster goes first, where both lists have the job.
    return (await Promise.all(lists)).reverse().flat();
  }

  private async listedOn(cluster: string | undefined): Promise<NamedJob[]> {
    const mark = newMark();
    const argv = ["squeue", "--all", "--states=all", `--user=${process.getuid?.()}`, ...clusterOption(cluster)];
    const output = await query(this.run, argv, { SQUEUE_FORMAT: ["%A", "%T", "%r", "%j", ""].join(mark) });
    return rowsIn(output, mark, 4).map(([number = "", state = "", reason = "", name = ""]) => ({
      name,
      batchId: joinBatchId(number, cluster),
      batch: stateOf(state),
      detail: reason === "None" ? "" : reason,
    }));
  }

  private async clusterName(): Promise<string | undefined> {
    return /^ClusterName += (\S+)/m.exec(await query(this.run, ["scontrol", "show", "config"]))?.[1];
  }

  /** It only tells how a job ended, so a site without accounting, or with a slow one, loses nothing else. */
  private async accounted(attempts: readonly AttemptRef[]): Promise<NamedJob[]> {
    const lists = [...byCluster(attempts.map(({ batchId }) => batchId))].map(async ([cluster, numbers]) => {
      const mark = newMark();
      const argv = [
        ...["sacct", "--allocations", "--parsable", `--delimiter=${mark}`, "--format=JobID,State,JobName"],
        ...[`--jobs=${numbers.slice(0, IDS_IN_A_COMMAND).join()}`, ...clusterOption(cluster)],
      ];
      const result = await this.run(argv, { env: slurmEnvironment(), timeoutMs: ACCOUNTING_DEADLINE_MS });
      if (!succeeded(result)) return [];
      return rowsIn(result.stdout, mark, 3).map(([number = "", state = "", name = ""]) => ({
        name,
        batchId: joinBatchId(number, cluster),
        batch: stateOf(state),
        detail: "",
      }));
    });
    const read = await Promise.allSettled(lists);
    // Accounting lags, and keeps as running the jobs that a controller has lost.
    return read.flatMap((list) => (list.status === "fulfilled" ? list.value : [])).filter((job) => !isAlive(job));
  }
}

function clusterOption(cluster: string | undefined): string[] {
  return cluster === undefined ? [] : [`--clusters=${cluster}`];
}

/** A word that is not known counts as running: to wait for a job runs nothing twice. */
function stateOf(text: string): BatchSighting["batch"] {
  // "CANCELLED by 1000", "CANCELLED+"
  const [word = ""] = text.split(/[ +]/, 1);
  const outcome = OUTCOMES.get(word);
  if (outcome !== undefined && outcome !== "requeued") return outcome;
  return WAITING.test(word) ? "pending" : "running";
}

/** Each cell ends with the mark. A banner may stand before the heading, or after the last row. */
function rowsIn(output: string, mark: string, width: number): string[][] {
  const cells = output.split(mark);
  if (!/JOBID$/i.test(cells[0] ?? "")) throw unreadable("jobs", "no heading", output);
  const tail = cells.pop() ?? "";
  if (!tail.endsWith("\n") || cells.length % width !== 0) throw unreadable("jobs", "the output is cut short", "");
  return inGroups(
    cells.slice(width).map((cell) => cell.trim()),
    width,
  );
}
