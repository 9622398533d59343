// Slurm 22.05 to 25.11, through its commands. docs/slurm.md lists what is run.

import { randomBytes } from "node:crypto";
import { describeFailure, type RunCommand, runCommand } from "../../base/command.ts";
import { messageOf } from "../../base/errors.ts";
import { compressHostlist, NODE_NAME } from "../../base/hostlist.ts";
import { oneLine } from "../../base/text.ts";
import type { BatchJob, BatchNode, BatchPartition, EndedJob } from "../../contracts/batch.ts";
import { BatchError, type BatchSystem } from "../batch-system.ts";
import { requirePlainReason, startDeadline, succeeded } from "../commands.ts";
import { runHelper } from "../sudo-helper.ts";
import { query, slurmEnvironment } from "./client.ts";
import { accountedJobs, rememberedJobs } from "./ended-jobs.ts";
import { howToGainPrivilege } from "./helper.ts";
import { JOBS_COMMAND, jobsEnvironment, parseJobs } from "./jobs.ts";
import { NODES_COMMAND, parseNodes } from "./nodes.ts";
import { PARTITIONS_COMMAND, parsePartitions } from "./partitions.ts";

// Linux refuses a single argument of more than 128 KiB.
const MAX_HOSTLIST_LENGTH = 100_000;
const NO_ACCOUNTING = /accounting storage is disabled|sacct is not installed/;
const NOT_ALLOWED = /Invalid user id|Access\/permission denied/;

export interface SlurmOptions {
  readonly helper?: string;
  readonly run?: RunCommand;
}

export class SlurmBatch implements BatchSystem {
  readonly name = "slurm";
  private readonly helper: string | undefined;
  private readonly run: RunCommand;

  constructor(options: SlurmOptions = {}) {
    this.helper = options.helper;
    this.run = options.run ?? runCommand;
  }

  async nodes(): Promise<BatchNode[]> {
    return parseNodes(await query(this.run, NODES_COMMAND));
  }

  async partitions(): Promise<BatchPartition[]> {
    return parsePartitions(await query(this.run, PARTITIONS_COMMAND));
  }

  async jobs(): Promise<BatchJob[]> {
    const mark = newMark();
    return parseJobs(await query(this.run, JOBS_COMMAND, jobsEnvironment(mark)), mark);
  }

  async endedJobs(since: number): Promise<EndedJob[]> {
    const mark = newMark();
    const ended = await accountedJobs(this.run, since, mark).catch((error: unknown) => {
      if (!NO_ACCOUNTING.test(messageOf(error))) throw error;
      return rememberedJobs(this.run, mark);
    });
    return ended.filter(({ endedAt }) => endedAt >= since);
  }

  async drain(nodes: readonly string[], reason: string): Promise<void> {
    requirePlainReason(reason);
    await this.change("drain", nodes, [reason]);
  }

  async resume(nodes: readonly string[]): Promise<void> {
    await this.change("resume", nodes, []);
  }

  private async change(verb: "drain" | "resume", nodes: readonly string[], reason: readonly string[]): Promise<void> {
    // To Slurm, ALL means every node.
    const bad = nodes.find((name) => !NODE_NAME.test(name) || name.toUpperCase() === "ALL");
    if (bad !== undefined) throw new BatchError(`cannot ${verb}: "${oneLine(bad, 80)}" is not a node name`);
    const timeLeft = startDeadline();

    for (const hostlist of hostlists(nodes)) {
      const failure = (cause: string): BatchError =>
        new BatchError(`cannot ${verb} ${oneLine(hostlist, 80)}: ${cause}`);
      const helped = await runHelper(this.run, this.helper, [verb, hostlist, ...reason], timeLeft());
      if (helped.kind === "done") continue;
      if (helped.kind === "failed") throw failure(helped.cause);

      const update = [`NodeName=${hostlist}`, `State=${verb}`, ...reason.map((text) => `Reason=${text}`)];
      const result = await this.run(["scontrol", "update", ...update], {
        env: slurmEnvironment(),
        timeoutMs: timeLeft(),
      });
      if (succeeded(result)) continue;
      const cause = describeFailure("scontrol", result);
      throw failure(NOT_ALLOWED.test(cause) ? howToGainPrivilege(helped.cause, this.helper) : cause);
    }
  }
}

/** Ends a field, and nobody can guess it. */
function newMark(): string {
  return `|${randomBytes(9).toString("base64url")}:`;
}

/** The nodes, in as few arguments as will fit. */
function hostlists(nodes: readonly string[]): string[] {
  if (nodes.length === 0) return [];
  const whole = compressHostlist(nodes);
  if (whole.length <= MAX_HOSTLIST_LENGTH) return [whole];
  const half = nodes.length >> 1;
  return [...hostlists(nodes.slice(0, half)), ...hostlists(nodes.slice(half))];
}
