// What a broker holds of a running porter: a command's standard streams, or a channel to one that a relay has started.

import { spawn } from "node:child_process";
import { type Duplex, PassThrough, type Readable, type Writable } from "node:stream";
import { findProgram } from "../../base/programs.ts";
import { SiteUnreachable } from "./job-site.ts";

export const EXIT_GRACE_MS = 1000;
const MAX_COMPLAINT_LENGTH = 4000;

export interface PorterStreams {
  /** Of what carries them, for messages. */
  readonly name: string;
  readonly input: Writable;
  readonly output: Readable;
  /** Gives the exit status, if there is one. */
  readonly closed: Promise<number | null>;
  /** The last of its standard error. */
  complaint(): string;
  terminate(): void;
}

/** `onEnd`: the command has exited, which may be long after the reply. */
export function streamsOfCommand([name = "", ...words]: readonly string[], onEnd?: () => void): PorterStreams {
  const program = findProgram(name);
  if (program === undefined) throw new SiteUnreachable(`${name} is not installed or not executable`);
  // In a session of its own: a prefix gets no terminal to ask for a password on, and Ctrl-C stops no sbatch halfway.
  const child = spawn(program, words, { cwd: "/", detached: true });
  child.on("error", (error) => child.stdout.destroy(new SiteUnreachable(`${name}: ${error.message}`)));
  let complaint = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    complaint = (complaint + text).slice(-MAX_COMPLAINT_LENGTH);
  });
  if (onEnd) child.once("exit", onEnd);
  // A shared connection that the prefix leaves behind may keep its standard error open.
  child.once("exit", () => setTimeout(() => child.stderr.destroy(), EXIT_GRACE_MS).unref());
  return {
    name,
    input: child.stdin,
    output: child.stdout,
    closed: new Promise((resolve) => child.once("close", resolve)),
    complaint: () => complaint,
    terminate() {
      const { pid, exitCode, signalCode } = child;
      child.stderr.destroy();
      child.unref();
      try {
        // Not SIGKILL, which sudo could not pass on.
        if (pid !== undefined && exitCode === null && signalCode === null) process.kill(-pid, "SIGTERM");
      } catch {
        // It has ended, or runs as another account. Its pipes are closed.
      }
    },
  };
}

export function streamsOfChannel(channel: Duplex): PorterStreams {
  // Each direction can be destroyed by itself, as with pipes.
  const [input, output] = [new PassThrough(), new PassThrough()];
  input.pipe(channel).pipe(output);
  input.once("close", () => channel.end());
  const closed = new Promise<null>((resolve) => {
    channel.once("close", () => {
      if (!channel.readableEnded) output.destroy(new SiteUnreachable("the link to the site's relay is lost"));
      resolve(null);
    });
  });
  return { name: "the relay's porter", input, output, closed, complaint: () => "", terminate: () => channel.destroy() };
}
