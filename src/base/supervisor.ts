// Keeps one server running as a child, restarts it when it dies, and ends the one that a killed parent left behind.

import { type ChildProcess, spawn } from "node:child_process";
import { basename } from "node:path";
import { createInterface } from "node:readline";
import { type Clock, sleep, type Timer } from "./clock.ts";
import { DroverError, messageOf } from "./errors.ts";
import type { Log } from "./log.ts";
import { forgetProcess, recordedProcess, recordProcess } from "./process-record.ts";

export interface SupervisorOptions {
  readonly program: string;
  readonly words: readonly string[];
  readonly recordPath: string;
  readonly place?: { readonly cwd: string; readonly uid?: number; readonly gid?: number };
  /** It ends when this process does, even by SIGKILL. */
  readonly endsWithParent?: boolean;
  /** Lines of its standard error: the one that says that it serves, and those worth logging. */
  readonly ready: RegExp;
  readonly noteworthy: RegExp;
  /** The first such line says why it did not start. Default: its last line. */
  readonly fatal?: RegExp;
  readonly clock: Clock;
  readonly log: Log;
}

const LINES_A_MINUTE = 3;
const STOP_GRACE_MS = 5000;
const RESTART_DELAY_MS = 500;
const LONGEST_RESTART_DELAY_MS = 15_000;
// The program takes the shell's place. A subshell waits for the parent's pipe to close, then ends their process group.
const END_WITH_PARENT = 'exec 3<&0 </dev/null; (read -r _ <&3; kill -TERM 0) 2>/dev/null & exec "$@" 3<&-';

export class Supervisor {
  private child: ChildProcess | undefined;
  private serving = false;
  private reloadWanted = false;
  private restart: Timer | undefined;
  private failures = 0;
  private relayed = { minute: 0, lines: 0 };
  private stopping = false;
  private readonly name: string;

  constructor(private readonly options: SupervisorOptions) {
    this.name = basename(options.program);
  }

  /** Rejects, with the server's last words, if it exits before it is ready. */
  async start(): Promise<void> {
    await this.endRecorded();
    await this.launch();
  }

  /** SIGHUP, but not before the server is ready, since it would kill one that is still starting. */
  reload(): void {
    this.reloadWanted = !this.serving;
    if (this.serving) this.child?.kill("SIGHUP");
  }

  async close(): Promise<void> {
    this.stopping = true;
    this.restart?.cancel();
    await this.endRecorded();
  }

  private launch(): Promise<void> {
    const { program, words, recordPath, ready, noteworthy, place, endsWithParent } = this.options;
    return new Promise((resolve, reject) => {
      // Its own session: Ctrl-C reaches the parent alone, which stops things in order.
      const options = { ...place, detached: true };
      const child = endsWithParent
        ? spawn("/bin/sh", ["-c", END_WITH_PARENT, "sh", program, ...words], {
            ...options,
            stdio: ["pipe", "ignore", "pipe"],
          })
        : spawn(program, words, { ...options, stdio: ["ignore", "ignore", "pipe"] });
      this.child = child;
      child.on("error", reject);
      // Out of file descriptors it has no streams, and the error follows.
      if (!child.stderr) return;
      let lastLine = "";
      let complaint: string | undefined;
      createInterface({ input: child.stderr }).on("line", (line) => {
        lastLine = line;
        if (this.options.fatal?.test(line)) complaint ??= line;
        if (noteworthy.test(line)) this.relay(line);
        if (!ready.test(line)) return;
        this.serving = true;
        this.failures = 0;
        if (this.reloadWanted) this.reload();
        resolve();
      });
      child.once("close", (status, signal) => {
        const ending = `${this.name} ended (${signal ?? `status ${status}`})`;
        if (this.serving) this.launchLater(ending);
        else reject(new DroverError(`${ending}: ${complaint ?? lastLine}`));
        this.serving = false;
      });
      try {
        if (child.pid !== undefined) recordProcess(recordPath, child.pid);
      } catch (error) {
        child.kill("SIGKILL");
        reject(error);
      }
    });
  }

  /** A server repeats a complaint for each attempt of each client. */
  private relay(line: string): void {
    const minute = Math.floor(this.options.clock.monotonic() / 60_000);
    if (minute !== this.relayed.minute) this.relayed = { minute, lines: 0 };
    if (++this.relayed.lines <= LINES_A_MINUTE) this.options.log.warn(`${this.name}: ${line}`);
  }

  private launchLater(cause: string): void {
    if (this.stopping) return;
    this.options.log.error(`${cause}; starting it again`);
    const delay = Math.min(RESTART_DELAY_MS * 2 ** this.failures++, LONGEST_RESTART_DELAY_MS);
    this.restart = this.options.clock.after(delay, () => {
      this.launch().catch((error: unknown) => this.launchLater(messageOf(error)));
    });
  }

  private async endRecorded(): Promise<void> {
    const { recordPath, clock } = this.options;
    const deadline = clock.monotonic() + STOP_GRACE_MS;
    signalRecorded(recordPath, "SIGTERM");
    while (recordedProcess(recordPath) !== undefined) {
      if (clock.monotonic() > deadline) signalRecorded(recordPath, "SIGKILL");
      await sleep(clock, 25);
    }
    forgetProcess(recordPath);
  }
}

function signalRecorded(recordPath: string, signal: NodeJS.Signals): void {
  const pid = recordedProcess(recordPath);
  try {
    if (pid !== undefined) process.kill(pid, signal);
  } catch (error) {
    if (recordedProcess(recordPath) !== undefined)
      throw new DroverError(`cannot stop process ${pid}: ${messageOf(error)}`);
  }
}
