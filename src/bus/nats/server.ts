// The nats-server that a head runs for itself.

import { join } from "node:path";
import type { Clock } from "../../base/clock.ts";
import { DroverError } from "../../base/errors.ts";
import type { Log } from "../../base/log.ts";
import { findProgram } from "../../base/programs.ts";
import { Supervisor } from "../../base/supervisor.ts";
import { serverConfigPath } from "./server-config.ts";

export const NATS_MISSING =
  "nats-server is not installed; install it (Debian: apt install nats-server), or set bus.url to a server that runs elsewhere";

/** Serves the configuration in `dir`. */
export async function startNatsServer(dir: string, clock: Clock, log: Log): Promise<Supervisor> {
  const program = findProgram("nats-server");
  if (program === undefined) throw new DroverError(NATS_MISSING);
  const server = new Supervisor({
    program,
    words: ["--config", serverConfigPath(dir)],
    recordPath: join(dir, "nats-server.pid"),
    ready: /Server is ready/,
    noteworthy: /\[(ERR|FTL)\]/,
    clock,
    log,
  });
  await server.start();
  return server;
}
