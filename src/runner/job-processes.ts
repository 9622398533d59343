// Finds the processes that a job has on this host, and ends them: also those that have detached themselves.

import { type ChildProcess, spawn } from "node:child_process";
import { type Clock, sleep } from "../base/clock.ts";
import type { AttemptFolder } from "./attempt-folder.ts";
import { ATTEMPT_MARK, batchJobOf, SHARING_MARK } from "./job-environment.ts";
import { environmentOf, isExiting, listProcesses, type ProcessEntry } from "./process-table.ts";

// Well within Slurm's default KillWait of 30 s, which must also do for the outputs.
const TERM_GRACE_MS = 10_000;
const KILL_GRACE_MS = 10_000;
const LONGEST_PAUSE_MS = 250;

/** Kills the process group unless the runner says goodbye. It outlives what is sent to the whole group. */
const GUARD_SCRIPT = 'trap "" HUP INT QUIT TERM USR1 USR2 XCPU; read -r goodbye || kill -s KILL 0';

const identityOf = ({ pid, started }: ProcessEntry) => `${pid} ${started}`;

export class JobProcesses {
  /** What ran before the job did is never the job's, even in the same group. */
  private readonly earlier: ReadonlySet<string>;
  /** Once found, a process stays the job's, also when its parent has gone. */
  private readonly found = new Set<string>();
  /** The runner's process group, if it was made for this job alone. */
  private readonly group: number | undefined;
  private readonly guard: ChildProcess | undefined;

  constructor(
    private readonly folder: AttemptFolder,
    private readonly clock: Clock,
    /** Whether the runner may also have a guest. */
    private readonly isShared = false,
    isInteractive = false,
  ) {
    const all = listProcesses();
    this.earlier = new Set(all.map(identityOf));
    const group = all.find(({ pid }) => pid === process.pid)?.group;
    this.group = group === process.pid || group === folder.localGroup() ? group : undefined;
    // Without a batch system, a job whose runner was killed would go on beside its own retry.
    // An interactive one may wait for input for ever, and Slurm without cgroups loses sight of it.
    if (this.group !== undefined && (isInteractive || batchJobOf(process.env) === undefined)) {
      this.guard = spawn("/bin/sh", ["-c", GUARD_SCRIPT], { stdio: ["pipe", "ignore", "ignore"], cwd: "/" });
      this.guard.on("error", () => {}).stdin?.on("error", () => {});
    }
  }

  /** SIGTERM, and SIGKILL after a while. Says how many there were, and how many even that has not ended. */
  async end(): Promise<{ found: number; stuck: number }> {
    const first = this.list();
    // A stopped process would not act on SIGTERM.
    for (const signal of ["SIGTERM", "SIGCONT"] as const) send(signal, first);
    const began = this.clock.monotonic();
    let left = first;
    for (let pause = 5; left.length > 0; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
      const waited = this.clock.monotonic() - began;
      if (waited > TERM_GRACE_MS + KILL_GRACE_MS) break;
      if (waited >= TERM_GRACE_MS) send("SIGKILL", left);
      await sleep(this.clock, pause);
      left = this.list();
    }
    return { found: first.length, stuck: left.length };
  }

  /** Reaches the program that the runner has started, which passes it on as it sees fit. */
  signalChildren(signal: NodeJS.Signals, spared: readonly number[] = []): void {
    const children = listProcesses().filter((entry) => entry.parent === process.pid && !this.isSpared(entry));
    send(
      signal,
      children.map(({ pid }) => pid).filter((pid) => !spared.includes(pid)),
    );
  }

  /** As a terminal's key reaches every process of a command. */
  signalAll(signal: NodeJS.Signals): void {
    send(signal, this.list());
  }

  close(): void {
    this.guard?.stdin?.end("\n");
  }

  list(): number[] {
    const later = listProcesses().filter((entry) => !this.earlier.has(identityOf(entry)) && !this.isSpared(entry));
    const members = new Set(later.filter((entry) => this.isJobs(entry)));
    // A set's iteration also visits what is added meanwhile, so this reaches all descendants.
    for (const { pid } of members) for (const entry of later) if (entry.parent === pid) members.add(entry);
    for (const entry of members) this.found.add(identityOf(entry));
    return [...members].map(({ pid }) => pid);
  }

  private isSpared({ pid }: ProcessEntry): boolean {
    if (pid === this.guard?.pid) return true;
    // One that is exiting no longer shows whose it was.
    return this.isShared && (environmentOf(pid)[SHARING_MARK] === this.folder.path || isExiting(pid));
  }

  private isJobs(entry: ProcessEntry): boolean {
    if (entry.parent === process.pid || this.found.has(identityOf(entry))) return true;
    if (entry.group === this.group) return true;
    // A batch job that this one has submitted inherits the mark, and may run on the same node.
    const environment = environmentOf(entry.pid);
    return environment[ATTEMPT_MARK] === this.folder.path && batchJobOf(environment) === batchJobOf(process.env);
  }
}

function send(signal: NodeJS.Signals, pids: readonly number[]): void {
  for (const pid of pids) {
    try {
      process.kill(pid, signal);
    } catch {
      // It has ended meanwhile, or has become another user's.
    }
  }
}
