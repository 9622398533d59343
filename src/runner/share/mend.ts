// Leaves this host as the batch job would have it without a guest.

import type { Census } from "./census.ts";
import { continueStopped } from "./freezer.ts";
import { signal, stateNow } from "./proc.ts";

const KILL_ROUNDS = 20;

export function mend(census: Census): void {
  continueStopped(census.take().batch);
  killGuest(census);
}

/** In rounds, since they may be starting others. Its runner is spared, to record the end. */
export function killGuest(census: Census): void {
  const killed = new Set<number>();
  for (let round = 0; round < KILL_ROUNDS; round++) {
    const left = census.take().guest.filter(({ pid }) => !killed.has(pid));
    if (left.length === 0) return;
    for (const process of left) {
      if (stateNow(process)) signal(process, "SIGKILL");
      killed.add(process.pid);
    }
  }
}
