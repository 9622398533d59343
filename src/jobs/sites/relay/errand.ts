// The porter's `relay` errand.

import { systemClock } from "../../../base/clock.ts";
import { detectBatchKind } from "../../../batch/open.ts";
import type { Wire } from "../../../runner/relay/multiplexer.ts";
import type { Post } from "../porter/post.ts";
import { Door } from "./door.ts";
import { Relay } from "./relay.ts";

const EXIT_GRACE_MS = 500;

/** Listens before it returns, so that a failure to do so is the errand's reply. */
export async function startRelay({ workdir, settings }: Post): Promise<(trunk: Wire) => Promise<void>> {
  const isLocal = (settings.batch ?? detectBatchKind() ?? "local") === "local";
  const door = await Door.open(settings.relay ?? {}, isLocal);
  return async (trunk) => {
    await new Relay(workdir, door, systemClock).run(trunk);
    // Output that a silent broker never takes would keep the process for ever.
    setTimeout(() => process.exit(0), EXIT_GRACE_MS).unref();
  };
}
