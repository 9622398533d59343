// The jobs of the simulated batch system. Each takes whole nodes, and users never run out of them.

import type { BatchJob, EndedJob } from "../contracts/batch.ts";
import type { Cluster, Machine } from "./cluster.ts";

export interface Workload {
  /** The share of each partition that users keep busy. At 1, a job starts on any node the moment it can. */
  readonly load: number;
  readonly shortestJobMs: number;
  readonly longestJobMs: number;
}

export interface Job extends BatchJob {
  readonly size: number;
  /** One that srun started cannot be requeued. */
  readonly requeueable: boolean;
  runMs: number;
}

export const CPUS_A_NODE = 64;
const PROGRAMS = ["gromacs", "openfoam", "wrf", "lammps", "cp2k", "train"];
const USERS = ["user1", "user2", "user3", "user4", "user5"];
const SIZES = [1, 1, 1, 2, 2, 4, 4, 8];
const INTERACTIVE_SHARE = 0.15;
const COPYING_SHARE = 0.08;
const REMEMBERED_MS = 600_000;

export class Scheduler {
  readonly jobs = new Map<string, Job>();
  ended: EndedJob[] = [];
  private readonly onNode = new Map<string, Job>();
  /** By node. Such a job cannot run again yet. */
  private readonly completing = new Map<string, Job>();
  private lastId = 1000;

  constructor(
    private readonly cluster: Cluster,
    private readonly workload: Workload,
  ) {}

  jobOn(node: string): Job | undefined {
    return this.onNode.get(node);
  }

  /** A job has ended there, and its processes have not. */
  isCompleting(node: string): boolean {
    return this.completing.has(node);
  }

  writeOff(node: string): void {
    this.completing.delete(node);
  }

  /** Starts what waits, oldest first, and then new jobs. `free` are the partition's nodes that can take one. */
  fill(partition: Machine["partition"], free: string[]): void {
    const machines = this.cluster.machines.filter((machine) => machine.partition === partition);
    let room = Math.ceil(machines.length * this.workload.load) - machines.filter(({ name }) => this.jobOn(name)).length;
    const start = (job: Job): void => {
      this.start(job, free.splice(this.cluster.random.between(0, free.length - job.size), job.size));
      room -= job.size;
    };
    const notOver = new Set(this.completing.values());
    for (const job of this.jobs.values()) {
      if (notOver.has(job)) continue;
      if (job.state === "pending" && job.partition === partition && job.size <= free.length) start(job);
    }
    while (room > 0 && free.length > 0) {
      start(this.submit(partition, Math.min(this.cluster.random.pick(SIZES) ?? 1, room, free.length)));
    }
  }

  /** A job that has lost a node hangs, as MPI programs do, until something ends it. */
  finishDueJobs(): void {
    const { cluster } = this;
    const now = cluster.clock.now();
    for (const job of this.jobs.values()) {
      if (job.startedAt === null || now < job.startedAt + job.runMs) continue;
      if (job.nodes.every((node) => cluster.answers(cluster.machine(node)))) this.end(job, "completed");
    }
    for (const node of this.completing.keys()) {
      if (!this.cannotKillOn(node)) this.completing.delete(node);
    }
    this.ended = this.ended.filter(({ endedAt }) => now - endedAt < REMEMBERED_MS);
  }

  /** One that is requeued, or whose node has failed, waits to run again. */
  end(job: Job, outcome: EndedJob["outcome"]): void {
    if (job.startedAt !== null) {
      const exitCode = outcome === "completed" ? 0 : null;
      this.ended.push({ ...listed(job), state: outcome, outcome, exitCode, endedAt: this.cluster.clock.now() });
    }
    for (const node of job.nodes) {
      this.onNode.delete(node);
      if (this.cannotKillOn(node)) this.completing.set(node, job);
    }
    Object.assign(job, { state: "pending", nodes: [], startedAt: null });
    const runsAgain = job.requeueable && (outcome === "requeued" || outcome === "node-failed");
    if (!runsAgain) this.jobs.delete(job.id);
  }

  private cannotKillOn(node: string): boolean {
    const machine = this.cluster.machine(node);
    return !this.cluster.answers(machine) || machine.faults.some(({ kind }) => kind === "unkillable");
  }

  private submit(partition: string, size: number): Job {
    const { random } = this.cluster;
    const job: Job = {
      id: String(++this.lastId),
      name: random.pick(PROGRAMS) ?? "",
      user: random.pick(USERS) ?? "",
      partition,
      state: "pending",
      nodes: [],
      cpus: size * CPUS_A_NODE,
      startedAt: null,
      size,
      requeueable: random.next() >= INTERACTIVE_SHARE,
      runMs: random.between(this.workload.shortestJobMs, this.workload.longestJobMs),
    };
    this.jobs.set(job.id, job);
    return job;
  }

  start(job: Job, nodes: string[]): void {
    Object.assign(job, { state: "running", nodes, startedAt: this.cluster.clock.now() });
    for (const node of nodes) this.onNode.set(node, job);
    this.cluster.tell({ kind: "job-started", nodes });
  }
}

export function phaseOf({ startedAt, runMs }: Job, now: number): "staging" | "running" | "saving" {
  const done = (now - (startedAt ?? now)) / runMs;
  if (done < COPYING_SHARE) return "staging";
  return done < 1 - COPYING_SHARE ? "running" : "saving";
}

/** A job as the batch system shows it. */
export function listed({ size: _size, requeueable: _requeueable, runMs: _runMs, ...job }: Job): BatchJob {
  return job;
}
