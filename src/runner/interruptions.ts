// What cuts a run short: a signal from the batch system, or the job's wall time where there is no batch system.

import { type Clock, LONGEST_TIMER_MS, type Timer } from "../base/clock.ts";
import { formatDuration } from "../base/units.ts";

const ENDING_SIGNALS = ["SIGTERM", "SIGINT", "SIGHUP", "SIGQUIT", "SIGXCPU"] as const;
/** Listening for SIGUSR1 also keeps Node from opening its debugger to the other users of the node. */
const PASSED_SIGNALS = ["SIGUSR1", "SIGUSR2"] as const;

/** The listeners stay until the process ends, so that a second signal cannot cut the record short. */
export function listenForSignals(stop: (reason: string) => void, pass: (signal: NodeJS.Signals) => void): void {
  for (const signal of ENDING_SIGNALS) process.on(signal, () => stop(`the job was stopped by ${signal}`));
  for (const signal of PASSED_SIGNALS) process.on(signal, () => pass(signal));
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
