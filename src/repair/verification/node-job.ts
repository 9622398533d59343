// On a node: the one verification job that its agent runs. It can be ended, with all that it has started.

import { spawn } from "node:child_process";
import { once } from "node:events";
import type { CommandOptions } from "../../base/command.ts";
import { type JobOutput, MAX_JOB_OUTPUT_BYTES } from "../../contracts/verification-requests.ts";

export interface NodeJob extends Pick<CommandOptions, "uid" | "gid" | "env" | "cwd" | "timeoutMs"> {
  /** An absolute path. */
  readonly program: string;
  readonly words: readonly string[];
}

/** Rejects if it cannot be started, or is ended. */
export async function runNodeJob(job: NodeJob, ended: AbortSignal): Promise<JobOutput> {
  const { program, words, timeoutMs, ...options } = job;
  ended.throwIfAborted();
  const child = spawn(program, words, { ...options, detached: true, stdio: ["ignore", "pipe", "pipe"] });
  const streams = { stdout: Buffer.alloc(0), stderr: Buffer.alloc(0) };
  let truncated = false;
  for (const name of ["stdout", "stderr"] as const) {
    child[name].on("data", (chunk: Buffer) => {
      const room = MAX_JOB_OUTPUT_BYTES - streams[name].length;
      truncated ||= chunk.length > room;
      if (room > 0) streams[name] = Buffer.concat([streams[name], chunk.subarray(0, room)]);
    });
  }
  const killGroup = (): void => {
    try {
      if (child.pid !== undefined) process.kill(-child.pid, "SIGKILL");
    } catch {
      // Nothing of it is left.
    }
  };
  // As at the end of a batch job. What it left behind would also hold the pipes open.
  child.once("exit", killGroup);

  const output = () => ({ stdout: streams.stdout.toString(), stderr: streams.stderr.toString(), truncated });
  const deadline = AbortSignal.timeout(timeoutMs);
  try {
    const [status, signal] = await once(child, "close", { signal: AbortSignal.any([ended, deadline]) });
    return status === null ? { kind: "signalled", signal, ...output() } : { kind: "exited", status, ...output() };
  } catch (error) {
    if (child.exitCode === null && child.signalCode === null) killGroup();
    child.stdout.destroy();
    child.stderr.destroy();
    child.unref();
    if (deadline.aborted) return { kind: "timed-out", afterMs: timeoutMs, ...output() };
    throw error;
  }
}
