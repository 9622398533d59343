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
import { NoRoom, submissionError } from "./refusals.ts";
import {
  type BatchSighting,
  isAlive,
  jobName,
  type Launch,
  type Lot,
  liveJobsOf,
  type NamedJob,
  type Scheduler,
  sightingsOf,
  type Taken,
} from "./scheduler.ts";
import { allocateNow, isUnkept } from "./slurm-allocation.ts";
import { arrayOptions, joinTasks, prepareArray, sharedOptions, taskOf, tasksIn } from "./slurm-array.ts";
import { readLimits, SHARE_USED, submitMost } from "./slurm-limits.ts";
import { batchIdIn, byCluster, joinBatchId, sbatchOptions } from "./slurm-request.ts";
import type { Workdir } from "./workdir.ts";

const WAITING = /^(PENDING|CONFIGURING|REQUEUE\w*|RESV_DEL_HOLD|SPECIAL_EXIT)$/;
/** At MaxJobCount sbatch would go on trying for minutes. */
const RETRYING = /sleeping and retrying/;
const OWN_LIMIT = /AssocMaxSubmit|MaxSubmitJobPerUser/;
const NO_ARRAYS = /array/i;
const ACCOUNTING_DEADLINE_MS = 5000;
/** One argument may have 128 KiB. */
const IDS_IN_A_COMMAND = 10_000;

export class SlurmScheduler implements Scheduler {
  private readonly batch: SlurmBatch;
  private nodes: Promise<readonly BatchNode[]> | undefined;
  /** How many more jobs this account should put in the controller's table. */
  private share = Number.POSITIVE_INFINITY;

  constructor(
    private readonly workdir: Workdir,
    private readonly run: RunCommand = runCommand,
  ) {
    this.batch = new SlurmBatch({ run });
  }

  state(): Promise<BatchState> {
    return readBatchState(this.batch);
  }

  async submit(launch: Launch): Promise<string> {
    const { order, folder, script } = launch;
    const options = sbatchOptions(order, folder, await this.queueNodes(order));
    try {
      return await this.sbatch(launch, options, script);
    } catch (error) {
      throw await this.unlessShutOut(error);
    }
  }

  async startNow(launch: Launch): Promise<string | undefined> {
    const options = sbatchOptions(launch.order, launch.folder, await this.queueNodes(launch.order));
    return await allocateNow(launch, options, this.run);
  }

  async release(ids: readonly string[]): Promise<void> {
    const unkept = ids.flatMap((id) => (isUnkept(this.workdir, id) ? { id, batchId: null } : []));
    if (unkept.length > 0) await this.cancel(unkept);
  }

  async group(launches: readonly Launch[]): Promise<Lot[]> {
    const lots: Lot[] = [];
    const alike = new Map<string, { readonly options: string[]; readonly launches: Launch[] }>();
    for (const launch of launches) {
      try {
        const options = sbatchOptions(launch.order, launch.folder, await this.queueNodes(launch.order));
        const key = JSON.stringify(sharedOptions(options));
        if (!alike.has(key)) alike.set(key, { options, launches: [] });
        alike.get(key)?.launches.push(launch);
      } catch (error) {
        lots.push({ launches: [launch], submit: () => Promise.reject(error) });
      }
    }
    const limits = await readLimits(this.run);
    this.share = limits.share;
    for (const { options, launches: like } of alike.values()) {
      for (const some of inGroups(like, Math.max(1, limits.arrayTasks))) {
        lots.push({ launches: some, submit: (isLate) => this.submitLike(some, options, isLate) });
      }
    }
    return lots;
  }

  async look(attempts: readonly AttemptRef[]): Promise<Map<string, BatchSighting>> {
    const listed = sightingsOf(attempts, this.named(attempts, await this.listed(attempts)));
    await this.releaseEmpty(listed);
    const forgotten = attempts.filter(({ id }) => !listed.has(id));
    return new Map([...sightingsOf(forgotten, this.named(forgotten, await this.accounted(forgotten))), ...listed]);
  }

  async cancel(attempts: readonly AttemptRef[]): Promise<void> {
    const jobs = liveJobsOf(attempts, this.named(attempts, await this.listed(attempts)));
    for (const [cluster, numbers] of byCluster(jobs.map(({ batchId }) => batchId))) {
      for (const some of inGroups(joinTasks(numbers), IDS_IN_A_COMMAND)) {
        // With --quiet, a job that has ended meanwhile is no error.
        const argv = ["scancel", "--quiet", ...clusterOption(cluster), ...some];
        const result = await this.run(argv, { env: slurmEnvironment(), timeoutMs: BATCH_DEADLINE_MS });
        if (!succeeded(result)) throw new DroverError(describeFailure("scancel", result));
      }
    }
  }

  /** An allocation that has lost both its salloc and its runner would stand empty until its time limit. */
  private async releaseEmpty(listed: ReadonlyMap<string, BatchSighting>): Promise<void> {
    const unkept = [...listed].filter(
      ([id, { batch }]) => batch === "running" && isUnkept(this.workdir, id) && this.workdir.claimant(id) !== "none",
    );
    if (unkept.length === 0) return;
    const argv = ["squeue", "--all", "--steps", "--noheader", "--format=%i", `--user=${process.getuid?.()}`];
    const steps = (await query(this.run, argv)).split(/\s+/);
    const empty = unkept.filter(([, { batchId }]) => !steps.includes(`${batchId}.interactive`));
    if (empty.length > 0) await this.cancel(empty.map(([id, { batchId }]) => ({ id, batchId })));
  }

  /** As one array if there is room for it, and else as many as fit. */
  private async submitLike(launches: readonly Launch[], options: string[], isLate: () => boolean): Promise<Taken> {
    const [first] = launches;
    if (first === undefined || this.share <= 0) return { batchIds: [], error: new NoRoom(SHARE_USED) };
    if (launches.length === 1) return await this.submitEach(launches, isLate);
    const array = prepareArray(this.workdir, first, launches);
    const wanted = Math.min(launches.length, this.share);
    const taken = await submitMost(wanted, isLate, async (from, count) => {
      const launch = launches[from] ?? first;
      const batchId = await this.sbatch(launch, arrayOptions(options, array, from, count), array.script);
      const [, job, cluster] = /^(\d+)(?:_\d+)?(?:;(.+))?$/.exec(batchId) ?? [];
      this.share -= count;
      return Array.from({ length: count }, (_, step) => joinBatchId(`${job}_${from + step}`, cluster));
    });
    const { batchIds, error } = taken;
    if (batchIds.length === 0 && error instanceof SiteRefused && NO_ARRAYS.test(error.message)) {
      return await this.submitEach(launches, isLate);
    }
    if (error !== undefined) return batchIds.length > 0 ? taken : { batchIds, error: await this.unlessShutOut(error) };
    return batchIds.length === wanted && wanted < launches.length ? { batchIds, error: new NoRoom(SHARE_USED) } : taken;
  }

  private async submitEach(launches: readonly Launch[], isLate: () => boolean): Promise<Taken> {
    const batchIds: string[] = [];
    try {
      for (const launch of launches) {
        if (isLate()) break;
        if (this.share <= 0) throw new NoRoom(SHARE_USED);
        batchIds.push(await this.submit(launch));
        this.share -= 1;
      }
      return { batchIds };
    } catch (error) {
      return { batchIds, error };
    }
  }

  private async sbatch({ order, folder }: Launch, options: readonly string[], script: string): Promise<string> {
    const how = { cwd: folder, env: jobEnvironment(), input: script, timeoutMs: BATCH_DEADLINE_MS, killOn: RETRYING };
    const result = await this.run(["sbatch", ...options], how);
    if (!succeeded(result)) throw submissionError("sbatch", result, order);
    const batchId =
      batchIdIn(result.stdout) ?? (await this.look([{ id: order.id, batchId: null }])).get(order.id)?.batchId;
    if (batchId === undefined) throw unreadable("answer to sbatch", "no job id", result.stdout);
    return batchId;
  }

  /** A person's own limit that is reached with no job at all is no cause to wait. */
  private async unlessShutOut(error: unknown): Promise<unknown> {
    if (!(error instanceof NoRoom && OWN_LIMIT.test(error.message))) return error;
    const jobs = await this.listedOn(undefined).catch(() => undefined);
    return jobs?.length === 0 ? new SiteRefused(`${error.message}, with no job in the queue`, "owner") : error;
  }

  /** Gives each task of these attempts the name that it would have as a job by itself. */
  private named(attempts: readonly AttemptRef[], jobs: readonly NamedJob[]): readonly NamedJob[] {
    if (!jobs.some(({ batchId }) => batchId.includes("_"))) return jobs;
    const names = new Map(attempts.map(({ id }) => [taskOf(this.workdir, id), jobName(id)]));
    return jobs.map((job) => ({ ...job, name: names.get(job.name) ?? job.name }));
  }

  /** Asks Slurm only where the request depends on the nodes. */
  private async queueNodes({ queue, hostlist, resources }: AttemptOrder): Promise<BatchNode[]> {
    if (hostlist === null && resources.gpuModel === null) return [];
    try {
      this.nodes ??= this.batch.nodes();
      return (await this.nodes).filter(({ partitions }) => partitions.includes(queue));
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
    const argv = [
      "squeue",
      "--all",
      "--array",
      "--states=all",
      `--user=${process.getuid?.()}`,
      ...clusterOption(cluster),
    ];
    const output = await query(this.run, argv, { SQUEUE_FORMAT: ["%i", "%T", "%r", "%j", ""].join(mark) });
    return rowsIn(output, mark, 4).flatMap(([number = "", state = "", reason = "", name = ""]) =>
      jobsOfRow(number, cluster, { name, batch: stateOf(state), detail: reason === "None" ? "" : reason }),
    );
  }

  private async clusterName(): Promise<string | undefined> {
    return /^ClusterName += (\S+)/m.exec(await query(this.run, ["scontrol", "show", "config"]))?.[1];
  }

  /** It only tells how a job ended, so a site without accounting, or with a slow one, loses nothing else. */
  private async accounted(attempts: readonly AttemptRef[]): Promise<NamedJob[]> {
    const lists = [...byCluster(attempts.map(({ batchId }) => batchId))].map(async ([cluster, numbers]) => {
      const mark = newMark();
      const jobs = [...new Set(numbers.map((number) => number.replace(/_.*/, "")))];
      const argv = [
        ...["sacct", "--allocations", "--parsable", `--delimiter=${mark}`, "--format=JobID,State,JobName"],
        ...[`--jobs=${jobs.slice(0, IDS_IN_A_COMMAND).join()}`, ...clusterOption(cluster)],
      ];
      // Or a long list of tasks is cut short.
      const env = { ...slurmEnvironment(), SLURM_BITSTR_LEN: "0" };
      const result = await this.run(argv, { env, timeoutMs: ACCOUNTING_DEADLINE_MS, maxOutputBytes: 64 << 20 });
      if (!succeeded(result)) return [];
      return rowsIn(result.stdout, mark, 3).flatMap(([number = "", state = "", name = ""]) =>
        jobsOfRow(number, cluster, { name, batch: stateOf(state), detail: "" }),
      );
    });
    const read = await Promise.allSettled(lists);
    // Accounting lags, and keeps as running the jobs that a controller has lost.
    return read.flatMap((list) => (list.status === "fulfilled" ? list.value : [])).filter((job) => !isAlive(job));
  }
}

/** A task is named after its array and its index. */
function jobsOfRow(number: string, cluster: string | undefined, job: Omit<NamedJob, "batchId">): NamedJob[] {
  const tasks = tasksIn(number);
  if (tasks.length === 0) return [{ ...job, batchId: joinBatchId(number, cluster) }];
  return tasks.map(([task, index]) => ({ ...job, name: `${job.name}_${index}`, batchId: joinBatchId(task, cluster) }));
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
