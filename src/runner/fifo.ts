// A pipe between the runner and a job's programs. It is a FIFO: what Node calls a pipe is a socket, on which a script's
// `echo > /dev/stderr` fails.

import { randomBytes } from "node:crypto";
import { constants, openSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describeFailure, runCommand } from "../base/command.ts";
import { DroverError } from "../base/errors.ts";

const MKFIFO_TIMEOUT_MS = 60_000;

export interface PipeEnds {
  readonly readEnd: number;
  readonly writeEnd: number;
}

/** It has a name only for a moment, in the first of the folders that can hold it. */
export async function openFifo(folders: readonly string[]): Promise<PipeEnds> {
  let failure = "";
  for (const folder of folders) {
    const path = join(folder, `drover-pipe-${randomBytes(8).toString("hex")}`);
    const made = await runCommand(["mkfifo", "-m", "600", path], { timeoutMs: MKFIFO_TIMEOUT_MS });
    if (made.kind !== "exited" || made.status !== 0) {
      failure = describeFailure("mkfifo", made);
      continue;
    }
    try {
      const readEnd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
      return { readEnd, writeEnd: openSync(path, constants.O_WRONLY) };
    } finally {
      rmSync(path, { force: true });
    }
  }
  throw new DroverError(`no pipe can be made for the job's streams: ${failure}`);
}
