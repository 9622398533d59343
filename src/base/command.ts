// Runs a program with a deadline and a bound on its output. Never through a shell, and never throws.

import { type ChildProcess, spawn } from "node:child_process";
import { messageOf } from "./errors.ts";
import { findProgram } from "./programs.ts";
import { oneLine } from "./text.ts";
import { formatDuration } from "./units.ts";

export interface CommandOptions {
  readonly timeoutMs: number;
  /** For each of the two streams; the rest is discarded. Default 1 MiB. */
  readonly maxOutputBytes?: number;
  readonly input?: string;
  /** It is killed as soon as its standard error matches. */
  readonly killOn?: RegExp;
  readonly env?: NodeJS.ProcessEnv;
  readonly cwd?: string;
  readonly uid?: number;
  readonly gid?: number;
}

interface Output {
  readonly stdout: string;
  readonly stderr: string;
  readonly truncated: boolean;
}

export type CommandResult =
  | ({ readonly kind: "exited"; readonly status: number } & Output)
  | ({ readonly kind: "signalled"; readonly signal: string } & Output)
  /** A child stuck in the kernel outlives SIGKILL; `gone` resolves once it has really ended. */
  | ({ readonly kind: "timed-out"; readonly afterMs: number; readonly gone: Promise<void> } & Output)
  | { readonly kind: "not-started"; readonly cause: string };

export type RunCommand = (argv: readonly string[], options: CommandOptions) => Promise<CommandResult>;

// How long a pipe may stay open, held by a grandchild, after the program itself has exited.
const PIPE_GRACE_MS = 250;

export const runCommand: RunCommand = (argv, options) => {
  const [name = "", ...words] = argv;
  const program = findProgram(name);
  if (program === undefined) {
    return Promise.resolve({ kind: "not-started", cause: `${name} is not installed or not executable` });
  }
  try {
    const { env, cwd, uid, gid } = options;
    const stdin = options.input === undefined ? "ignore" : "pipe";
    // Its own process group, so that the deadline also ends whatever it started.
    const child = spawn(program, words, { env, cwd, uid, gid, detached: true, stdio: [stdin, "pipe", "pipe"] });
    return follow(child, options);
  } catch (error) {
    return Promise.resolve({ kind: "not-started", cause: messageOf(error) });
  }
};

function follow(child: ChildProcess, options: CommandOptions): Promise<CommandResult> {
  const limit = options.maxOutputBytes ?? 1 << 20;
  const stdout = collect(child.stdout, limit);
  const stderr = collect(child.stderr, limit);
  const output = (): Output => ({
    stdout: stdout.text(),
    stderr: stderr.text(),
    truncated: stdout.overflowed() || stderr.overflowed(),
  });
  const gone = new Promise<void>((resolve) => child.once("exit", () => resolve()));
  const closePipes = (): void => {
    child.stdout?.destroy();
    child.stderr?.destroy();
  };
  if (options.killOn) child.stderr?.on("data", () => options.killOn?.test(stderr.text()) && killGroup(child));
  // A program may exit without reading its input.
  child.stdin?.on("error", () => {}).end(options.input);

  return new Promise((resolve) => {
    let timer = setTimeout(() => {
      killGroup(child);
      closePipes();
      child.unref();
      resolve({ kind: "timed-out", afterMs: options.timeoutMs, gone, ...output() });
    }, options.timeoutMs);
    child.once("error", (error) => {
      clearTimeout(timer);
      resolve({ kind: "not-started", cause: error.message });
    });
    child.once("exit", () => {
      clearTimeout(timer);
      // After the next poll, so that a busy event loop still reads what is in the pipes.
      timer = setTimeout(() => setImmediate(closePipes), PIPE_GRACE_MS);
    });
    child.once("close", (status, signal) => {
      clearTimeout(timer);
      if (status === null) resolve({ kind: "signalled", signal: signal ?? "a signal", ...output() });
      else resolve({ kind: "exited", status, ...output() });
    });
  });
}

function collect(stream: NodeJS.ReadableStream | null, limit: number): { text(): string; overflowed(): boolean } {
  const chunks: Buffer[] = [];
  let seen = 0;
  stream?.on("data", (chunk: Buffer) => {
    if (seen < limit) chunks.push(chunk.subarray(0, limit - seen));
    seen += chunk.length;
  });
  return { text: () => Buffer.concat(chunks).toString(), overflowed: () => seen > limit };
}

function killGroup(child: ChildProcess): void {
  try {
    if (child.pid !== undefined) process.kill(-child.pid, "SIGKILL");
  } catch {
    // Already gone, or running as root under sudo.
  }
}

/** What went wrong, in one line. */
export function describeFailure(name: string, result: CommandResult): string {
  switch (result.kind) {
    case "not-started":
      return result.cause;
    case "timed-out":
      return `${name} gave no answer within ${formatDuration(result.afterMs)}`;
    case "signalled":
      return `${name} was ended by ${result.signal}`;
    case "exited": {
      const said = oneLine(result.stderr || result.stdout, 300);
      return `${name} exited with status ${result.status}${said ? `: ${said}` : ""}`;
    }
  }
}
