// Which process belongs to which job. Only what root controls is believed: control groups, parentage, the title of
// a slurmstepd that runs as root, and the MoM's files. A job's own environment and titles count for nothing.

import type { Machine } from "../machine.ts";
import { type JobCgroup, jobCgroupIn } from "./job-cgroup.ts";
import { pbsJobOfSession } from "./pbs-tasks.ts";
import { type Process, ProcessList, readStart } from "./process-list.ts";

export interface NodeJob {
  /** Empty for the processes of jobs whose id cannot be told. */
  readonly id: string;
  /** With the batch system's own helpers. */
  readonly members: Process[];
  cgroup?: JobCgroup;
}

export interface Census {
  readonly processes: ReadonlyMap<number, Process>;
  readonly jobs: ReadonlyMap<string, NodeJob>;
  /** By pid. */
  readonly jobOf: ReadonlyMap<number, NodeJob>;
  /** Whose daemons run here. */
  readonly batch: "slurm" | "pbs" | undefined;
  /** /proc hides the processes of other users. */
  readonly partial: boolean;
}

/** How long the batch system may take to clean up after a job. */
export const CLEAN_UP_MS = 120_000;

const DAEMONS = ["slurmd", "slurmstepd", "pbs_mom"];
const STEP_TITLE = /^slurmstepd: \[(\d+)\./;

export function isDaemon(process: Process | undefined, name: string): boolean {
  return process?.name === name && process.uid === 0 && !process.nested && process.state !== "Z";
}

export class NodeJobs {
  private readonly list: ProcessList;
  private last: Census | undefined;
  /** The job that each living process was last seen in, by its key. */
  private seenIn = new Map<string, { readonly id: string; readonly at: number }>();
  private readonly ownersSeenAt = new Map<number, number>();

  constructor(private readonly machine: Machine) {
    this.list = new ProcessList(machine);
  }

  /** Its jobs are current. While there are none, its processes may be old: that is what makes an idle node cheap. */
  forJobs(): Census {
    const { last } = this;
    if (last?.jobs.size !== 0) return this.take();
    if (!this.list.mayHaveNew()) return last;
    // Where every process is in sight, no job begins without a daemon.
    const needsDaemon = last.batch === undefined && !last.partial && this.machine.root === "/";
    return needsDaemon && !this.list.hasNamed(DAEMONS) ? last : this.take();
  }

  take(): Census {
    const processes = this.list.read();
    const all = [...processes.values()];
    const batch = batchOf(all);
    const jobs = new Map<string, NodeJob>();
    const jobOf = new Map<number, NodeJob>();
    const place = (process: Process, id: string): NodeJob => {
      const job = jobs.get(id) ?? { id, members: [] };
      job.members.push(process);
      jobs.set(id, job);
      jobOf.set(process.pid, job);
      return job;
    };

    const descent = this.descentIn(processes);
    const cgroups = new Map(all.map((process) => [process, this.cgroupOf(process, descent(process))]));
    const idsByFolder = new Map<string, string>();
    for (const [process, cgroup] of cgroups) {
      const id = cgroup?.job ?? descent(process);
      if (cgroup && id) idsByFolder.set(cgroup.path, id);
    }
    for (const [process, cgroup] of cgroups) {
      const id = cgroup ? (idsByFolder.get(cgroup.path) ?? "") : descent(process);
      if (id !== undefined) place(process, id).cgroup ??= cgroup;
    }
    // An orphan stays in its job for as long as the job runs.
    for (const process of all) {
      const id = this.seenIn.get(process.key)?.id;
      if (id && jobs.has(id) && !jobOf.has(process.pid)) place(process, id);
    }

    this.last = { processes, jobs, jobOf, batch, partial: this.machine.root === "/" && !processes.has(1) };
    this.remember(this.last);
    return this.last;
  }

  /** Whether it is in a job, or was until a moment ago. */
  isInJob({ key }: Process): boolean {
    return this.isRecent(this.seenIn.get(key)?.at);
  }

  /** Whether this user has a job's processes here, or had until a moment ago. */
  hasJob(uid: number): boolean {
    return this.isRecent(this.ownersSeenAt.get(uid));
  }

  private isRecent(at: number | undefined): boolean {
    return at !== undefined && this.machine.clock.monotonic() - at < CLEAN_UP_MS;
  }

  private remember({ processes, jobOf }: Census): void {
    const at = this.machine.clock.monotonic();
    const before = this.seenIn;
    this.seenIn = new Map();
    for (const { pid, key, uid } of processes.values()) {
      const job = jobOf.get(pid);
      const seen = job ? { id: job.id, at } : before.get(key);
      if (seen) this.seenIn.set(key, seen);
      if (job) this.ownersSeenAt.set(job.cgroup?.owner ?? uid, at);
    }
  }

  private cgroupOf(process: Process, descent: string | undefined): JobCgroup | undefined {
    if (process.uid === 0 && descent === undefined) return undefined;
    // Once a user's process is in a job, the batch system does not move it.
    const before = this.last?.processes.get(process.pid);
    const job = before?.key === process.key && before.uid !== 0 ? this.last?.jobOf.get(process.pid) : undefined;
    if (job?.id && job.id === descent) return job.cgroup;
    return jobCgroupIn(readStart(`${this.list.proc}/${process.pid}/cgroup`));
  }

  /** Gives the function that names the job from which a process descends. */
  private descentIn(processes: ReadonlyMap<number, Process>): (process: Process) => string | undefined {
    const known = new Map<number, string | undefined>();
    return (process) => {
      const chain: Process[] = [];
      let ancestor: Process | undefined = process;
      while (ancestor && !known.has(ancestor.pid)) {
        known.set(ancestor.pid, undefined);
        chain.unshift(ancestor);
        ancestor = processes.get(ancestor.parent);
      }
      // From the top down, so that nothing within a job can begin another.
      let id = ancestor && known.get(ancestor.pid);
      for (const link of chain) {
        id ??= this.jobBegunBy(link, processes) ?? this.jobOfSession(link, processes);
        known.set(link.pid, id);
      }
      return known.get(process.pid);
    };
  }

  private jobBegunBy(process: Process, processes: ReadonlyMap<number, Process>): string | undefined {
    const knownId = this.seenIn.get(process.key)?.id;
    if (isDaemon(process, "slurmstepd")) {
      // Reading the title of a process that is stuck in the kernel can hang.
      if (knownId || process.state === "D") return knownId;
      return STEP_TITLE.exec(readStart(`${this.list.proc}/${process.pid}/cmdline`))?.[1];
    }
    if (!isDaemon(processes.get(process.parent), "pbs_mom") || isDaemon(process, "pbs_mom")) return undefined;
    // The MoM's hooks and prologues run as root, and are in no task file.
    return knownId || (pbsJobOfSession(this.machine.root, process.session) ?? (process.uid === 0 ? undefined : ""));
  }

  /** As PBS itself does, this keeps an orphan that has not left its task's session. */
  private jobOfSession({ session }: Process, processes: ReadonlyMap<number, Process>): string | undefined {
    const leader = processes.get(session);
    return leader && leader.uid !== 0 ? this.jobBegunBy(leader, processes) : undefined;
  }
}

function batchOf(processes: readonly Process[]): Census["batch"] {
  if (processes.some((process) => isDaemon(process, "slurmd") || isDaemon(process, "slurmstepd"))) return "slurm";
  return processes.some((process) => isDaemon(process, "pbs_mom")) ? "pbs" : undefined;
}
