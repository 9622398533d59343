// What cuts a run short: a signal from the batch system, or the job's wall time where there is no batch system.

import { type Clock, LONGEST_TIMER_MS, type Timer } from "../base/clock.ts";
import { readFileIfPresent } from "../base/files.ts";
import { formatDuration } from "../base/units.ts";

const ENDING_SIGNALS = ["SIGTERM", "SIGINT", "SIGHUP", "SIGQUIT", "SIGXCPU"] as const;
/** Listening for SIGUSR1 also keeps Node from opening its debugger to the other users of the node. */
const PASSED_SIGNALS = ["SIGUSR1", "SIGUSR2"] as const;

const SLURM_NOTICE =
  /\*\*\* (?:JOB \d+|STEP \d+\.interactive) ON \S+ CANCELLED AT \S+(?: DUE TO (.{1,200}?))?(?:, SEE .*)? \*\*\*/i;
const PBS_NOTICE = /=>> PBS: job killed: (.+)/;

/** The listeners stay until the process ends, so that a second signal cannot cut the record short. */
export function listenForSignals(stop: (reason: string) => void, pass: (signal: NodeJS.Signals) => void): void {
  for (const signal of ENDING_SIGNALS) process.on(signal, () => stop(`the job was stopped by ${signal}`));
  for (const signal of PASSED_SIGNALS) process.on(signal, () => pass(signal));
}

/** Why the batch system is ending the job. It writes that to the job's log before it sends its signals. */
export function batchNotice(batchLog: string): string | undefined {
  try {
    const text = readFileIfPresent(batchLog) ?? "";
    const slurm = SLURM_NOTICE.exec(text);
    if (slurm) return slurm[1] ? `Slurm ended the job: ${slurm[1].toLowerCase()}` : "the job was cancelled in Slurm";
    const pbs = PBS_NOTICE.exec(text);
    return pbs ? `PBS ended the job: ${pbs[1]}` : undefined;
  } catch {
    return undefined;
  }
}

export function limitWallTime(clock: Clock, seconds: number, stop: (reason: string) => void): Timer {
  const due = clock.monotonic() + seconds * 1000;
  let timer: Timer | undefined;
  const check = (): void => {
    const left = due - clock.monotonic();
    if (left > 0) timer = clock.after(Math.min(left, LONGEST_TIMER_MS), check);
    else stop(`the job ran out of its wall time of ${formatDuration(seconds * 1000)}`);
  };
  check();
  return { cancel: () => timer?.cancel() };
}
