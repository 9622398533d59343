// A head's own directory is empty, and then half filled, for a moment after its start. That is no fault of the site.

import { type Clock, sleep } from "../../base/clock.ts";
import { isPassing, type ProbeResult } from "../../contracts/probes.ts";

const FILLING_MS = 30_000;
const AGAIN_AFTER_MS = 1000;

/** Reads again while the result is bad and the head, started at `startedAt` on the monotonic clock, is young. */
export async function readOnceFilled(
  read: () => Promise<ProbeResult>,
  { clock, startedAt, signal }: { clock: Clock; startedAt: number; signal: AbortSignal },
): Promise<ProbeResult> {
  for (;;) {
    const result = await read();
    if (isPassing(result.status) || signal.aborted || clock.monotonic() >= startedAt + FILLING_MS) return result;
    await sleep(clock, AGAIN_AFTER_MS);
  }
}
