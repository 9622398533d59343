// Stops and continues processes so that they, and their parents, notice as little as possible. A guard continues them if
// this process dies.

import { type ChildProcess, spawn } from "node:child_process";
import { hasCtrlZPending, isTraced, type ProcessState, signal, stateNow } from "./proc.ts";

/** They use next to no CPU, and would pass SIGCONT on, or report it in the job's output. */
const LAUNCHER = /^(mpirun|mpiexec|orterun|orted|prterun|prted|prte$|hydra_|srun$|slurmstepd)/;
/** They stop themselves when their child stops. */
const FOLLOWS_CHILD = /^(sudo|su|nsenter)$/;
/** It does so even for a stop that is over by the time that it wakes, and would then stay stopped. */
const FOLLOWS_PAST_STOPS = "script";
const PARENT_WAIT_MS = 20;
const PARENT_POLL_MS = 0.2;

/** Each line lists all that may be stopped, as pid:start. At the end of its input it continues those of the last. */
const GUARD_SCRIPT = `
trap "" HUP INT QUIT TERM TSTP USR1 USR2 XCPU
set -f
while read -r line; do last=$line; done
for entry in $last; do
  read -r stat <"/proc/\${entry%:*}/stat" || continue
  set -- \${stat##*") "}
  [ "\${20}" = "\${entry#*:}" ] && kill -s CONT "\${entry%:*}"
done`;

type Side = "batch" | "guest";

export class Freezer {
  /** Children before their parents. */
  private readonly held: Record<Side, ProcessState[]> = { batch: [], guest: [] };
  /** It is kept between turns, since the same processes are mostly stopped again. */
  private readonly ledger: Record<Side, string> = { batch: "", guest: "" };
  private readonly guard: ChildProcess;

  /** Without the guard nothing may be stopped any more. */
  constructor(onGuardLost: () => void) {
    // In a session of its own, so that what kills this process's group spares it.
    this.guard = spawn("/bin/sh", ["-c", GUARD_SCRIPT, "drover-throttle-guard"], {
      stdio: ["pipe", "ignore", "ignore"],
      cwd: "/",
      detached: true,
    });
    this.guard.on("error", onGuardLost).on("exit", onGuardLost);
    this.guard.stdin?.on("error", () => {});
  }

  /** `family` holds their parents. What someone else has stopped, or is debugging, is left alone. */
  stop(side: Side, wanted: readonly ProcessState[], family: readonly ProcessState[]): void {
    const byPid = new Map(family.map((process) => [process.pid, process]));
    const targets = parentsFirst(withWatchers(wanted, byPid), byPid).filter((process) => mayBeStopped(process, byPid));
    this.write(side, [...targets.toReversed(), ...this.held[side]]);
    const told = new Set(family.filter(({ state }) => state === "T"));
    for (const target of targets) {
      const watcher = watcherOf(target, byPid);
      if (watcher && !(told.has(watcher) && awaitStop(watcher))) continue;
      signal(target, "SIGSTOP");
      told.add(target);
      this.held[side].unshift(target);
    }
  }

  resume(side: Side): void {
    for (const process of this.held[side].splice(0).filter(stateNow)) {
      // SIGCONT discards it.
      const owesCtrlZ = process.hasTerminal && hasCtrlZPending(process);
      signal(process, "SIGCONT");
      if (owesCtrlZ) signal(process, "SIGTSTP");
    }
  }

  /** For when nothing will be stopped for a while. */
  resumeAll(): void {
    for (const side of ["batch", "guest"] as const) {
      this.resume(side);
      this.write(side, []);
    }
  }

  close(): void {
    this.resumeAll();
    this.guard.removeAllListeners("exit").stdin?.end();
  }

  private write(side: Side, processes: readonly ProcessState[]): void {
    const entries = [...new Set(processes.map(({ pid, started }) => `${pid}:${started}`))].join(" ");
    if (entries === this.ledger[side]) return;
    this.ledger[side] = entries;
    this.guard.stdin?.write(`${this.ledger.batch} ${this.ledger.guest}\n`);
  }
}

/** For when both a throttle and its guard may have died, and nobody knows which of these they had stopped. */
export function continueStopped(processes: readonly ProcessState[]): void {
  const byPid = new Map(processes.map((process) => [process.pid, process]));
  for (const process of parentsFirst(processes, byPid).reverse()) {
    // Also those that seem to run: the signal to stop may still be on its way.
    if (!LAUNCHER.test(process.name) && stateNow(process)) signal(process, "SIGCONT");
  }
}

type Family = ReadonlyMap<number, ProcessState>;

function mayBeStopped(process: ProcessState, family: Family): boolean {
  if (LAUNCHER.test(process.name) || family.get(process.parent)?.name === FOLLOWS_PAST_STOPS) return false;
  const now = stateNow(process);
  return now !== undefined && now.state !== "T" && !isTraced(process);
}

/** The parent, if it would take a stop for Ctrl-Z, as a shell with job control does. It must sleep through it. */
function watcherOf(child: ProcessState, family: Family): ProcessState | undefined {
  const parent = family.get(child.parent);
  if (parent === undefined || LAUNCHER.test(parent.name)) return undefined;
  const controlsJobs = parent.session === child.session && parent.group !== child.group;
  return controlsJobs || FOLLOWS_CHILD.test(parent.name) ? parent : undefined;
}

function withWatchers(wanted: readonly ProcessState[], family: Family): ProcessState[] {
  const all = new Set(wanted);
  // A set's iteration also visits what is added meanwhile.
  for (const process of all) all.add(watcherOf(process, family) ?? process);
  return [...all];
}

function parentsFirst(processes: readonly ProcessState[], family: Family): ProcessState[] {
  const depthOf = (process: ProcessState): number => {
    let depth = 0;
    for (let up = family.get(process.parent); up && depth < family.size; up = family.get(up.parent)) depth++;
    return depth;
  };
  return processes.toSorted((a, b) => depthOf(a) - depthOf(b));
}

const neverNotified = new Int32Array(new SharedArrayBuffer(4));

/** A signal takes effect only once its process has had a CPU. */
function awaitStop(process: ProcessState): boolean {
  for (let waited = 0; waited < PARENT_WAIT_MS; waited += PARENT_POLL_MS) {
    const now = stateNow(process);
    if (now === undefined || now.state === "T") return true;
    Atomics.wait(neverNotified, 0, 0, PARENT_POLL_MS);
  }
  return false;
}
