// Makes Open MPI's mpiexec wait while a job's output is held.
//
// If it finds its pipe full, it goes on reading its ranks, into memory. But once the pipe has room, it writes all that it
// has kept, and does nothing else until that is done. So when it has kept a few MiB, a little is taken from the pipe.

import type { Clock, Timer } from "../../base/clock.ts";
import { readFileIfPresent } from "../../base/files.ts";

const LAUNCHER = /^(mpiexec|mpirun|orterun|prterun)/;
const LOOK_MS = 50;
const LOOKS_A_SEARCH = 40;
/** Well above what one sip takes. */
const KEPT_BYTES = 4 << 20;

export class LauncherBrake {
  private timer: Timer | undefined;
  private looks = 0;
  /** By launcher: how much more it had read than written, when it was found or last braked. */
  private surpluses = new Map<number, number>();

  constructor(
    private readonly clock: Clock,
    private readonly jobsProcesses: () => readonly number[],
    private readonly sip: () => void,
  ) {}

  hold(isHeld: boolean): void {
    this.timer?.cancel();
    this.looks = 0;
    this.surpluses.clear();
    if (isHeld) this.lookSoon();
  }

  private lookSoon(): void {
    this.timer = this.clock.after(LOOK_MS, () => {
      this.lookSoon();
      if (this.looks++ % LOOKS_A_SEARCH === 0) this.findLaunchers();
      for (const [pid, before] of this.surpluses) {
        const now = surplusOf(pid);
        if (now - before < KEPT_BYTES) continue;
        this.surpluses.set(pid, now);
        this.sip();
      }
    });
  }

  private findLaunchers(): void {
    const launchers = this.jobsProcesses().filter((pid) => LAUNCHER.test(read(pid, "comm")));
    this.surpluses = new Map(launchers.map((pid) => [pid, this.surpluses.get(pid) ?? surplusOf(pid)]));
  }
}

function surplusOf(pid: number): number {
  const [, taken = 0, given = 0] = /rchar: (\d+)\nwchar: (\d+)/.exec(read(pid, "io")) ?? [];
  return Number(taken) - Number(given);
}

function read(pid: number, name: string): string {
  try {
    return readFileIfPresent(`/proc/${pid}/${name}`) ?? "";
  } catch {
    return "";
  }
}
