// A pipe from a job's programs to the runner. It is a FIFO: what Node calls a pipe is a socket, on which a script's
// `echo > /dev/stderr` fails.

import { randomBytes } from "node:crypto";
import { closeSync, constants, openSync, readSync, rmSync } from "node:fs";
import { Socket } from "node:net";
import { join } from "node:path";
import { describeFailure, runCommand } from "../base/command.ts";
import { DroverError } from "../base/errors.ts";

const MKFIFO_TIMEOUT_MS = 60_000;
const CHUNK_BYTES = 64 << 10;
// No pipe holds more, so whatever comes beyond this was written later.
const MAX_HELD_BYTES = 1 << 20;

export class OutputPipe {
  private readonly reader: Socket;

  private constructor(
    /** For a child's stdio. */
    readonly writeEnd: number,
    private readonly readEnd: number,
    private readonly take: (chunk: Buffer) => void,
  ) {
    this.reader = new Socket({ fd: readEnd, readable: true, writable: false }).on("data", take);
  }

  /** It has a name only for a moment, in the first of the folders that can hold it. */
  static async open(folders: readonly string[], take: (chunk: Buffer) => void): Promise<OutputPipe> {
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
        return new OutputPipe(openSync(path, constants.O_WRONLY), readEnd, take);
      } finally {
        rmSync(path, { force: true });
      }
    }
    throw new DroverError(`no pipe can be made for the job's output: ${failure}`);
  }

  /** Hands on all that has been written so far, without waiting for a writer that lives on. */
  drain(): void {
    for (let drained = 0; drained < MAX_HELD_BYTES; ) {
      const chunk = this.readNow();
      if (chunk.length === 0) return;
      this.take(chunk);
      drained += chunk.length;
    }
  }

  close(): void {
    this.drain();
    closeSync(this.writeEnd);
    this.reader.destroy();
  }

  private readNow(): Buffer {
    const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
    try {
      return buffer.subarray(0, readSync(this.readEnd, buffer));
    } catch {
      // EAGAIN: it is empty.
      return buffer.subarray(0, 0);
    }
  }
}
