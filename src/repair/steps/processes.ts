// Ends and renices processes, each known by its pid and start time.

import { readdirSync } from "node:fs";
import { getPriority, setPriority } from "node:os";
import { sleep } from "../../base/clock.ts";
import { DroverError } from "../../base/errors.ts";
import type { ProcessId } from "../../contracts/step-site.ts";
import type { Attempt } from "./attempt.ts";
import { describe, inspect, type Living, stillLiving, unlessGone } from "./living.ts";
import type { Targets } from "./targets.ts";

const GRACE_MS = 5000;
const POLL_MS = 50;
const NICEST = 19;

/** TERM, then KILL for those that stay. Rejects if one survives. */
export async function endProcesses({ chosen, notes }: Targets, attempt: Attempt): Promise<string> {
  if (chosen.length === 0) return "the processes had ended already";
  const graceMs = Math.min(GRACE_MS, attempt.timeLeft() / 3);
  // A stopped process handles no TERM until it is continued.
  for (const name of ["SIGTERM", "SIGCONT"] as const) signal(chosen, name);
  const stubborn = await survivors(chosen, graceMs, attempt);
  signal(stubborn, "SIGKILL");
  const left = await survivors(stubborn, graceMs, attempt);
  if (left.length > 0) throw new DroverError(`${describe(left)} outlived SIGKILL`);
  const killed = stubborn.length > 0 ? [`${stubborn.length} needed SIGKILL`] : [];
  return [`ended ${describe(chosen)}`, ...killed, ...notes].join("; ");
}

/** Never raises a priority. */
export function renice({ chosen, notes }: Targets, typed: string | undefined): string {
  const niceness = Math.min(Number(typed ?? NICEST), NICEST);
  if (chosen.length === 0) return "the processes had ended already";
  for (const { pid } of chosen) {
    // On Linux each thread has a niceness of its own.
    for (const thread of unlessGone(() => readdirSync(`/proc/${pid}/task`).map(Number)) ?? []) {
      unlessGone(() => setPriority(thread, Math.max(niceness, getPriority(thread))));
    }
  }
  return [`set the niceness of ${describe(chosen)} to ${niceness}`, ...notes].join("; ");
}

function signal(processes: readonly ProcessId[], name: NodeJS.Signals): void {
  for (const { pid, startTicks } of processes) {
    if (inspect(pid)?.startTicks === startTicks) unlessGone(() => process.kill(pid, name));
  }
}

async function survivors(processes: readonly ProcessId[], waitMs: number, { clock }: Attempt): Promise<Living[]> {
  const until = clock.monotonic() + waitMs;
  let left = stillLiving(processes);
  while (left.length > 0 && clock.monotonic() < until) {
    await sleep(clock, POLL_MS);
    left = stillLiving(left);
  }
  return left;
}
