// `runner.cjs run`: claims an attempt and, if the claim is won, runs it.

import { type Clock, systemClock } from "../base/clock.ts";
import { DroverError, messageOf } from "../base/errors.ts";
import type { AttemptOrder } from "../contracts/attempt.ts";
import { allocatedHosts } from "./allocated-hosts.ts";
import { AttemptFolder } from "./attempt-folder.ts";
import { AttemptRun } from "./attempt-run.ts";
import { limitWallTime, listenForSignals } from "./interruptions.ts";
import { batchJobOf } from "./job-environment.ts";
import { checkParents } from "./parents.ts";
import { Recorder } from "./recorder.ts";
import { RelayLink } from "./relay/relay-link.ts";
import type { Slot, SlotSetting } from "./share/slot.ts";

export interface RunOptions {
  readonly scratch?: string | undefined;
  readonly clock?: Clock;
  /** For one who steers the run from outside. */
  readonly onRun?: (run: AttemptRun) => void;
}

/** Gives the payload's exit code, so that the batch system's accounts agree with the job's. Throws for a failure. */
export async function runAttempt(path: string, { scratch, clock = systemClock, onRun }: RunOptions): Promise<number> {
  const folder = new AttemptFolder(path);
  let run: AttemptRun | undefined;
  listenForSignals(
    (reason) => run?.stop(reason),
    (signal) => run?.pass(signal),
  );
  const fromParents = await checkParents(folder, clock);
  if (!folder.claim()) throw new DroverError(`${folder.path} is not run: ${whyUnclaimed(folder)}`);
  const recorder = new Recorder(folder, allocatedHosts(), clock);
  const order = await readOrder(folder, recorder);
  const relay = new RelayLink(folder.path, clock);
  const setting = { folder, order, recorder, clock, relay, scratch, fromParents };
  const slot = await offerSlot(setting);
  run = new AttemptRun({ ...setting, slot });
  onRun?.(run);

  // A batch system keeps time itself: it does not count suspension, and its administrators can grant more.
  const seconds = batchJobOf(process.env) === undefined ? order.resources.wallSeconds : null;
  const limit = seconds === null ? undefined : limitWallTime(clock, seconds, (reason) => run.stop(reason));
  const end = await run.run().finally(async () => {
    limit?.cancel();
    await slot?.vacated();
    return relay.close();
  });
  if (end.kind === "failed") throw new DroverError(end.reason);
  return end.exitCode;
}

/** A guest takes no guests itself, and a part would slow the ranks of other sites. */
async function offerSlot(setting: SlotSetting): Promise<Slot | undefined> {
  const { payload, guestOf, span } = setting.order;
  if (payload.performanceLoss === undefined || payload.console || guestOf !== undefined || span) return undefined;
  const { Slot } = await import("./share/slot.ts");
  return new Slot(setting, payload.performanceLoss);
}

function whyUnclaimed(folder: AttemptFolder): string {
  switch (folder.claimant()) {
    case "revoked":
      return "the broker has withdrawn it";
    case "runner":
      return "another runner has claimed it";
    case "none":
      return "this node has no such folder. It was cleaned up, or the site's workdir is not shared with the node";
  }
}

async function readOrder(folder: AttemptFolder, recorder: Recorder): Promise<AttemptOrder> {
  try {
    const order = folder.readOrder();
    if (!order) throw new DroverError(`${folder.path} holds no order.json`);
    return order;
  } catch (error) {
    await recorder.finish({ kind: "failed", reason: messageOf(error) }, []);
    throw error;
  }
}
