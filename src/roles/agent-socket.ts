// The socket through which `drover check --drain` has the running agent check the node. Connecting is the request.

import { closeSync, openSync, rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { codeOf } from "../base/errors.ts";
import type { CheckResult } from "../contracts/health.ts";

const NAME = "agent.sock";
// Slurm kills a health check after a minute.
const ANSWER_TIMEOUT_MS = 50_000;

/** A socket's path may have only 107 bytes, so it is reached through the open folder. */
const through = (folder: number): string => `/proc/self/fd/${folder}/${NAME}`;

/** Gives the function that stops serving. */
export async function serveChecks(stateDir: string, check: () => Promise<CheckResult[]>): Promise<() => void> {
  rmSync(join(stateDir, NAME), { force: true });
  const folder = openSync(stateDir, "r");
  const server = createServer((socket) => {
    socket.on("error", () => socket.destroy());
    check().then(
      (results) => socket.end(JSON.stringify(results)),
      () => socket.destroy(),
    );
  });
  await new Promise<void>((resolve, reject) => server.once("error", reject).listen(through(folder), resolve));
  return () => server.close(() => closeSync(folder));
}

/** Undefined if no agent is running. */
export async function askAgentToCheck(stateDir: string): Promise<CheckResult[] | undefined> {
  const folder = openSync(stateDir, "r");
  try {
    const socket = connect({ path: through(folder), timeout: ANSWER_TIMEOUT_MS });
    socket.on("timeout", () => socket.destroy(new Error("the agent does not answer")));
    return JSON.parse(await text(socket));
  } catch (error) {
    if (["ENOENT", "ECONNREFUSED"].includes(codeOf(error) ?? "")) return undefined;
    throw error;
  } finally {
    closeSync(folder);
  }
}
