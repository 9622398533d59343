// `drover broker`.

import type { Command } from "commander";
import { systemClock } from "../base/clock.ts";
import { droverHome } from "../base/home.ts";
import { HOME_TAKEN, runningBroker } from "../roles/broker-home.ts";
import { lockHome, takeOverHome } from "../roles/broker-lock.ts";
import { serve } from "./daemons.ts";
import { note } from "./output.ts";

export async function broker(flags: { idle?: number; stop?: boolean }, command: Command): Promise<void> {
  const home = droverHome();
  if (flags.stop) {
    if (!runningBroker(home)) return note(`no broker runs without a head in ${home}`);
    return (await takeOverHome(home, systemClock)).release();
  }
  // Before anything heavy is loaded, since many commands may each have started one.
  const lock = lockHome(home);
  if (lock === undefined) {
    note(`a broker or a head is already running in ${home}`);
    process.exitCode = HOME_TAKEN;
    return;
  }
  await serve(command, async (context) => {
    context.closers.add(() => lock.release());
    return (await import("../roles/broker.ts")).startOwnBroker(context, flags.idle);
  });
}
