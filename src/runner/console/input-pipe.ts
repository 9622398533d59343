// A pipe from the console to a job's standard input.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, constants, openSync } from "node:fs";
import { Socket } from "node:net";
import { openFifo, type PipeEnds } from "../fifo.ts";
import type { InputSink } from "./input-queue.ts";

/** Holds a pipe open as descriptor 4, says who it is, and waits to be let go. */
const PIPE_HOLDER = `exec 3<&0; : | /bin/sh -c 'exec 4<&0; echo $$; read -r goodbye <&3'`;

export class InputPipe implements InputSink {
  /** For a child's stdio. */
  readonly readEnd: number;
  private readonly writer: Socket;

  private constructor(
    { readEnd, writeEnd }: PipeEnds,
    /** By which a process of this user on this host can open it too. */
    readonly path: string | undefined,
  ) {
    this.readEnd = readEnd;
    this.writer = new Socket({ fd: writeEnd, readable: false, writable: true }).on("error", () => {});
  }

  static async open(folders: readonly string[]): Promise<InputPipe> {
    const ends = await openNameless().catch(() => undefined);
    if (ends) return new InputPipe(ends, `/proc/${process.pid}/fd/${ends.readEnd}`);
    return new InputPipe(await openFifo(folders), undefined);
  }

  write(bytes: Uint8Array): Promise<void> {
    return new Promise((resolve) => this.writer.write(bytes, () => resolve()));
  }

  async end(): Promise<void> {
    this.writer.destroy();
  }

  close(): void {
    this.writer.destroy();
    closeSync(this.readEnd);
  }
}

/** Node cannot make one itself. A FIFO is second best: once its input has ended, opening /dev/stdin waits for ever. */
async function openNameless(): Promise<PipeEnds> {
  const holder = spawn("/bin/sh", ["-c", PIPE_HOLDER], { stdio: ["pipe", "pipe", "ignore"], cwd: "/" });
  const gone = once(holder, "close");
  try {
    const [said] = await Promise.race([once(holder.stdout, "data"), gone]);
    if (!Buffer.isBuffer(said)) throw new Error("the holder of the pipe has ended");
    const path = `/proc/${Number(String(said))}/fd/4`;
    const readEnd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    return { readEnd, writeEnd: openSync(path, constants.O_WRONLY) };
  } finally {
    holder.stdin.destroy();
    await gone;
  }
}
