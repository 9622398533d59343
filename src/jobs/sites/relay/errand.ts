// The porter's `relay` errand.

import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import type { Duplex } from "node:stream";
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
    await new Relay(workdir, door, systemClock, runPorter).run(trunk);
    // Output that a silent broker never takes would keep the process for ever.
    setTimeout(() => process.exit(0), EXIT_GRACE_MS).unref();
  };
}

/** For a site whose sshd has no session to spare. */
function runPorter(channel: Duplex): void {
  const script = process.argv[1] ?? "";
  // The site has purged it. Only this relay's session can bring another.
  if (!existsSync(script)) process.exit(0);
  const porter = spawn(process.execPath, [script, "porter"], { stdio: ["pipe", "pipe", "ignore"], detached: true });
  porter.on("error", () => channel.destroy());
  // It stops reading when it refuses.
  porter.stdin.on("error", () => {}).once("close", () => channel.unpipe().resume());
  porter.stdout.pipe(channel).pipe(porter.stdin);
  channel.once("close", () => {
    porter.stdin.destroy();
    porter.stdout.destroy();
  });
}
