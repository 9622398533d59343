// One broker to a home. A head holds the lock for as long as it runs, so no command starts another beside it.

import { type Clock, sleep } from "../base/clock.ts";
import { DroverError } from "../base/errors.ts";
import { machineName, makeHome } from "../base/home.ts";
import { askToStepDown } from "../client/broker.ts";
import { type FileLock, tryLock } from "../store/file-lock.ts";
import { brokerFiles, runningBroker } from "./broker-home.ts";

const PATIENCE_MS = 15_000;
const LOOK_EVERY_MS = 50;

/** Undefined if another has it. */
export function lockHome(home: string): FileLock | undefined {
  makeHome(home);
  return tryLock(brokerFiles(home).lock);
}

/** Has a broker that runs without a head step down. */
export async function takeOverHome(home: string, clock: Clock): Promise<FileLock> {
  const deadline = clock.monotonic() + PATIENCE_MS;
  for (;;) {
    const lock = lockHome(home);
    if (lock) return lock;
    const holder = runningBroker(home);
    if (holder && holder.host !== machineName()) throw new DroverError(`the broker of ${home} runs on ${holder.host}`);
    if (clock.monotonic() > deadline) {
      throw new DroverError(`the broker of ${home} does not stop${holder ? `; it is process ${holder.pid}` : ""}`);
    }
    // If it does not answer, it is stopping already.
    if (holder) void askToStepDown(holder).catch(() => {});
    await sleep(clock, LOOK_EVERY_MS);
  }
}
