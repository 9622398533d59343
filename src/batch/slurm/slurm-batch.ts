// Slurm 22.05 to 25.11, through its commands. docs/slurm.md lists what is run.

import { type RunCommand, runCommand } from "../../base/command.ts";
import { messageOf } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import type { BatchJob, BatchNode, BatchPartition, BatchSwitch, EndedJob } from "../../contracts/batch.ts";
import {
  BATCH_DEADLINE_MS,
  BatchError,
  type BatchSystem,
  type BorrowedNodes,
  type Borrowing,
  type Reservations,
} from "../batch-system.ts";
import { requirePlainReason, startDeadline } from "../commands.ts";
import { type Attempt, administrator, hostlists } from "./changes.ts";
import { newMark, query } from "./client.ts";
import { endJobs } from "./end-jobs.ts";
import { accountedJobs, rememberedJobs } from "./ended-jobs.ts";
import { JOBS_COMMAND, jobsEnvironment, parseJobs } from "./jobs.ts";
import { NODES_COMMAND, parseNodes } from "./nodes.ts";
import { PARTITIONS_COMMAND, parsePartitions } from "./partitions.ts";
import { NO_REBOOT_PROGRAM } from "./reboot-settings.ts";
import { SlurmReservations } from "./reservations.ts";
import { parseTopology, TOPOLOGY_COMMAND } from "./topology.ts";

const NO_ACCOUNTING = /accounting storage is disabled|sacct is not installed/;
const PARTITION_NAME = /^\w[\w.+@-]{0,127}$/;

export interface SlurmOptions {
  readonly helper?: string;
  readonly run?: RunCommand;
}

export class SlurmBatch implements BatchSystem {
  readonly name = "slurm";
  readonly reservations: Reservations;
  private readonly run: RunCommand;
  private readonly attempt: Attempt;

  constructor(options: SlurmOptions = {}) {
    this.run = options.run ?? runCommand;
    this.attempt = administrator(this.run, options.helper);
    this.reservations = new SlurmReservations(this.run, this.attempt);
  }

  async nodes(): Promise<BatchNode[]> {
    return parseNodes(await query(this.run, NODES_COMMAND));
  }

  async partitions(): Promise<BatchPartition[]> {
    return parsePartitions(await query(this.run, PARTITIONS_COMMAND));
  }

  async version(): Promise<string | undefined> {
    return /^slurm\S* (\S+)/m.exec(await query(this.run, ["scontrol", "--version"]))?.[1];
  }

  async switches(): Promise<BatchSwitch[]> {
    return parseTopology(await query(this.run, TOPOLOGY_COMMAND));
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
    await this.change("drain", nodes, [reason], (list) => [
      "update",
      `NodeName=${list}`,
      "State=drain",
      `Reason=${reason}`,
    ]);
  }

  async resume(nodes: readonly string[]): Promise<void> {
    await this.change("resume", nodes, [], (list) => ["update", `NodeName=${list}`, "State=resume"]);
  }

  async reboot(nodes: readonly string[], reason: string): Promise<void> {
    requirePlainReason(reason, "reboot");
    // With any nextstate, DOWN too, or with ASAP, Slurm takes the drain off a node when it comes back.
    await this.change("reboot", nodes, [reason], (list) => ["reboot", `Reason=${reason}`, list]);
  }

  async setDown(nodes: readonly string[], reason: string): Promise<void> {
    requirePlainReason(reason, "down");
    await this.change("down", nodes, [reason], (list) => [
      "update",
      `NodeName=${list}`,
      "State=down",
      `Reason=${reason}`,
    ]);
  }

  async borrow(request: Borrowing): Promise<BorrowedNodes> {
    const { borrowNodes } = await import("./borrowed-nodes.ts");
    return borrowNodes(this.run, request);
  }

  endJobs(ids: readonly string[], how: "requeue" | "cancel"): Promise<void> {
    return endJobs(this.attempt, ids, how);
  }

  async setPartition(name: string, state: "up" | "down"): Promise<void> {
    const failure = (cause: string): BatchError =>
      new BatchError(`cannot set the partition "${oneLine(name, 80)}" ${state}: ${cause}`);
    if (!PARTITION_NAME.test(name)) throw failure("that is not a partition's name");
    const direct = ["scontrol", "update", `PartitionName=${name}`, `State=${state}`];
    const refusal = await this.attempt({ helper: ["partition", name, state], direct }, BATCH_DEADLINE_MS);
    if (refusal) throw failure(refusal.cause);
  }

  private async change(
    verb: string,
    nodes: readonly string[],
    reason: readonly string[],
    scontrolWords: (hostlist: string) => string[],
  ): Promise<void> {
    const timeLeft = startDeadline();
    for (const hostlist of hostlists(verb, nodes)) {
      const change = { helper: [verb, hostlist, ...reason], direct: ["scontrol", ...scontrolWords(hostlist)] };
      const refusal = await this.attempt(change, timeLeft());
      if (refusal === undefined) continue;
      const cause = refusal.said.includes("RebootProgram isn't defined") ? NO_REBOOT_PROGRAM : refusal.cause;
      throw new BatchError(`cannot ${verb} ${oneLine(hostlist, 80)}: ${cause}`);
    }
  }
}
