// The simulated batch system as the head sees it.

import { messageOf } from "../base/errors.ts";
import { BatchError, type BatchSystem, NotRequeueable, type Reservations } from "../batch/batch-system.ts";
import { readNodeState } from "../batch/slurm/node-state.ts";
import type { BatchJob, BatchNode, BatchPartition, EndedJob } from "../contracts/batch.ts";
import type { Cluster, Command } from "./cluster.ts";
import type { Controller, NodeEntry } from "./controller.ts";
import { runReservedJob } from "./reserved-job.ts";
import { CPUS_A_NODE, listed } from "./scheduler.ts";
import type { Wire } from "./wire.ts";

const HEADS_ACCOUNT = "drover";
const YEAR_MS = 365 * 86_400_000;

export class SimulatedBatch implements BatchSystem {
  readonly name = "simulated";
  private readonly states = new Map<string, ReturnType<typeof readNodeState>>();

  constructor(
    private readonly cluster: Cluster,
    private readonly controller: Controller,
    private readonly wire: Wire,
  ) {}

  nodes(): Promise<BatchNode[]> {
    return this.wire.read(() => [...this.controller.nodes.values()].map((node) => this.describe(node)));
  }

  partitions(): Promise<BatchPartition[]> {
    return this.wire.read(() =>
      [...this.controller.partitions].map(([name, state]) => ({
        name,
        state,
        isDefault: name === "cpu",
        nodes: this.cluster.machines.filter(({ partition }) => partition === name).length,
        maxSeconds: null,
      })),
    );
  }

  jobs(): Promise<BatchJob[]> {
    return this.wire.read(() => [...this.controller.scheduler.jobs.values()].map(listed));
  }

  endedJobs(since: number): Promise<EndedJob[]> {
    return this.wire.read(() => this.controller.scheduler.ended.filter(({ endedAt }) => endedAt >= since));
  }

  drain(nodes: readonly string[], reason: string): Promise<void> {
    return this.change({ kind: "drain", nodes, reason }, () => {
      for (const node of nodes) this.controller.drain(node, reason, HEADS_ACCOUNT);
    });
  }

  resume(nodes: readonly string[]): Promise<void> {
    return this.change({ kind: "resume", nodes }, () => {
      for (const node of nodes) this.controller.resume(node);
    });
  }

  reboot(nodes: readonly string[], reason: string): Promise<void> {
    return this.change({ kind: "reboot", nodes, reason }, () => {
      for (const node of nodes) this.controller.reboot(node, reason, HEADS_ACCOUNT);
    });
  }

  setDown(nodes: readonly string[], reason: string): Promise<void> {
    return this.change({ kind: "set-down", nodes, reason }, () => {
      for (const node of nodes) this.controller.setDown(node, reason, HEADS_ACCOUNT);
    });
  }

  endJobs(ids: readonly string[], how: "requeue" | "cancel"): Promise<void> {
    const { scheduler } = this.controller;
    const find = () => ids.flatMap((id) => scheduler.jobs.get(id) ?? []);
    return this.change({ kind: "end-jobs", nodes: find().flatMap(({ nodes }) => nodes) }, () => {
      const refused = find().filter((job) => how === "requeue" && !job.requeueable);
      for (const job of find()) {
        if (!refused.includes(job)) scheduler.end(job, how === "requeue" ? "requeued" : "cancelled");
      }
      if (refused.length > 0) throw new NotRequeueable("Requested operation is presently disabled");
    });
  }

  setPartition(name: string, state: "up" | "down"): Promise<void> {
    return this.change({ kind: "set-partition", nodes: [] }, () => {
      const partition = [...this.controller.partitions.keys()].find((known) => known === name);
      if (!partition) throw new Error("Invalid partition name specified");
      this.controller.partitions.set(partition, state);
    });
  }

  readonly reservations: Reservations = {
    list: () => this.wire.read(() => [...this.controller.reservations.values()]),
    create: (name, nodes, period) =>
      this.change({ kind: "reserve", nodes, name }, () => {
        const now = this.cluster.clock.now();
        if (this.controller.reservations.has(name)) throw new Error("Duplicate reservation name");
        const { startsAt, endsAt } = period ?? { startsAt: now, endsAt: now + YEAR_MS };
        this.controller.reservations.set(name, { name, nodes: [...nodes], startsAt, endsAt });
      }),
    remove: (name) => {
      const nodes = this.controller.reservations.get(name)?.nodes ?? [];
      return this.change({ kind: "unreserve", nodes, name }, () => this.controller.unreserve(name));
    },
    run: async (job) => {
      try {
        await this.change({ kind: "run-job", nodes: [job.node] }, () => {});
      } catch (error) {
        return { kind: "not-started", cause: messageOf(error) };
      }
      const result = await runReservedJob(this.cluster, this.controller, job);
      return await this.wire.read(() => result).catch(() => result);
    },
  };

  /** Jobs start the moment that a change lets them, so that no gap in the head's care goes unused. */
  private async change(command: Command, effect: () => void): Promise<void> {
    try {
      await this.wire.send(command, () => {
        effect();
        this.controller.schedule();
      });
    } catch (cause) {
      if (cause instanceof BatchError) throw cause;
      throw new BatchError(`${command.kind} failed: ${messageOf(cause)}`, { cause });
    }
  }

  private describe(node: NodeEntry): BatchNode {
    const { name, partition } = node.machine;
    const busy = this.controller.scheduler.jobOn(name) !== undefined;
    let words = busy ? "ALLOCATED" : "IDLE";
    if (node.down) words = "DOWN";
    if (this.controller.scheduler.isCompleting(name)) words += "+COMPLETING";
    if (node.drain) words += "+DRAIN";
    if (node.flaggedReserved) words += "+MAINTENANCE+RESERVED";
    if (node.reboot) words += `+REBOOT_${node.reboot}`;
    if (!node.responding) words += "+NOT_RESPONDING";
    const state = this.states.get(words) ?? readNodeState(words);
    this.states.set(words, state);
    return {
      name,
      reason: node.reason,
      reasonBy: node.reasonBy,
      address: name,
      hostname: name,
      partitions: [partition],
      cpus: CPUS_A_NODE,
      allocatedCpus: busy ? CPUS_A_NODE : 0,
      ...state,
    };
  }
}
