// Runs the commands of a launch. They stay in the caller's process group, so whatever ends the job ends them.

import { type ChildProcess, type StdioOptions, spawn } from "node:child_process";
import { accessSync, constants, statSync } from "node:fs";
import { constants as system } from "node:os";
import { basename, resolve } from "node:path";
import { createInterface } from "node:readline";
import { codeOf, DroverError, messageOf } from "../../base/errors.ts";
import { SYSTEM_FOLDERS } from "../../base/programs.ts";
import { oneLine } from "../../base/text.ts";
import { formatDuration } from "../../base/units.ts";
import type { Environment, Setting, Stream } from "./request.ts";

// A launcher needs a moment to end its ranks on other hosts.
const KILL_GRACE_MS = 5000;
const LINGER_MS = 2000;
const PIPE_GRACE_MS = 250;
const MAX_OUTPUT_BYTES = 64 << 20;
const START_CAUSES: Readonly<Record<string, string>> = {
  ENOENT: "it, or its interpreter, is not installed",
  EACCES: "it is not executable",
  E2BIG: "the arguments are longer than 128 KiB",
};

interface RunOptions {
  readonly stdio: StdioOptions;
  readonly timeoutMs?: number;
  readonly onStart?: (child: ChildProcess, stop: () => void) => void;
}

/** The exit status; 128 and its number for a signal. Throws if it cannot start, or outlasts its time. */
export async function runChild(argv: readonly string[], setting: Setting, options: RunOptions): Promise<number> {
  const [name = "", ...words] = argv;
  const { cwd, env, signal } = setting;
  signal?.throwIfAborted();
  setting.onCommand?.(argv);
  const timers: NodeJS.Timeout[] = [];
  let child: ChildProcess | undefined;
  let isLate = false;
  const stop = (): void => {
    child?.kill("SIGTERM");
    timers.push(setTimeout(() => child?.kill("SIGKILL"), KILL_GRACE_MS));
  };
  const giveUp = (): void => {
    isLate = true;
    stop();
  };
  signal?.addEventListener("abort", stop);
  if (options.timeoutMs !== undefined) timers.push(setTimeout(giveUp, options.timeoutMs));
  let status: number;
  try {
    child = spawn(findOnPath(name, setting) ?? name, words, { cwd, env, stdio: options.stdio });
    options.onStart?.(child, stop);
    status = await endOf(child);
  } catch (cause) {
    const why = START_CAUSES[codeOf(cause) ?? ""] ?? messageOf(cause);
    throw new DroverError(`cannot run ${oneLine(name, 200)}: ${why}`, { cause });
  } finally {
    signal?.removeEventListener("abort", stop);
    for (const timer of timers) clearTimeout(timer);
  }
  if (isLate) throw new DroverError(`${basename(name)} did not end within ${formatDuration(options.timeoutMs ?? 0)}`);
  return status;
}

function endOf(child: ChildProcess): Promise<number> {
  return new Promise((done, fail) => {
    let grace: NodeJS.Timeout | undefined;
    const closePipes = (): void => {
      for (const pipe of child.stdio) pipe?.destroy();
    };
    child.once("error", fail);
    child.once("exit", () => {
      // Something that it left running may hold a pipe open.
      grace = setTimeout(() => setImmediate(closePipes), PIPE_GRACE_MS);
    });
    child.once("close", (status, signal) => {
      clearTimeout(grace);
      done(status ?? 128 + (signal === null ? 0 : system.signals[signal]));
    });
  });
}

export interface Answer {
  readonly status: number;
  readonly stdout: string;
  readonly stderr: string;
}

export interface AskOptions {
  readonly timeoutMs: number;
  /** A pipe is held open, and never written to. */
  readonly stdin?: Stream | "pipe";
  /** A file to take the output in place of the answer. */
  readonly stdout?: number;
  /** After this many lines its work is done. If it then lingers it is stopped, which is no failure. */
  readonly doneAfter?: { readonly lines: number; readonly matching: RegExp };
}

/** Runs a command whose output is for Drover, not for the user. */
export async function ask(argv: readonly string[], setting: Setting, options: AskOptions): Promise<Answer> {
  let stdout = (): string => "";
  let stderr = (): string => "";
  let lingering: NodeJS.Timeout | undefined;
  let wasStopped = false;
  const status = await runChild(argv, setting, {
    stdio: [options.stdin ?? "ignore", options.stdout ?? "pipe", "pipe"],
    timeoutMs: options.timeoutMs,
    onStart(child, stop) {
      stdout = gather(child.stdout);
      stderr = gather(child.stderr);
      if (!child.stdout || !options.doneAfter) return;
      const { lines, matching } = options.doneAfter;
      let seen = 0;
      createInterface(child.stdout).on("line", (line) => {
        if (!matching.test(line) || ++seen !== lines) return;
        lingering = setTimeout(() => {
          wasStopped = true;
          stop();
        }, LINGER_MS);
      });
    },
  }).finally(() => clearTimeout(lingering));
  setting.signal?.throwIfAborted();
  return { status: wasStopped ? 0 : status, stdout: stdout(), stderr: stderr() };
}

export function gather(stream: NodeJS.EventEmitter | null | undefined): () => string {
  const chunks: Buffer[] = [];
  let bytes = 0;
  stream?.on("data", (chunk: Buffer) => {
    bytes += chunk.length;
    if (bytes <= MAX_OUTPUT_BYTES) chunks.push(chunk);
  });
  return () => Buffer.concat(chunks).toString();
}

/** `status 1: what it said`, without the rules that launchers draw around their messages. */
export function describeAnswer({ status, stdout, stderr }: Answer): string {
  const said = oneLine(
    (stderr || stdout)
      .slice(0, 4000)
      .replace(/-{10,}/g, "")
      .replace(/\s+/g, " "),
    500,
  );
  return `status ${status}${said ? `: ${said}` : ""}`;
}

/** The job's PATH, which hooks and modules change; not this process's. */
export function pathFolders(env: Environment, cwd: string): string[] {
  const own = (env.PATH ?? "").split(":").filter((folder) => folder !== "");
  return [...new Set([...own.map((folder) => resolve(cwd, folder)), ...SYSTEM_FOLDERS])];
}

export function findOnPath(name: string, { env, cwd }: Pick<Setting, "env" | "cwd">): string | undefined {
  const folders = name.includes("/") ? [cwd] : pathFolders(env, cwd);
  return folders.map((folder) => resolve(folder, name)).find(isExecutable);
}

export function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
