// One job on the local machine: the runner, in a session of its own, and a shell that waits for its end and then has
// the next job started.
//
// The runner holds a named pipe open. Whether it still runs is whether that pipe has a reader, which needs no /proc
// and is not deceived by a reused process id or a reboot.

import { execFileSync, type StdioOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, constants, existsSync, openSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { codeOf } from "../../../base/errors.ts";
import { readFileIfPresent, writeFileAtomic } from "../../../base/files.ts";
import { findProgram } from "../../../base/programs.ts";
import type { AttemptFolder } from "../../../runner/attempt-folder.ts";
import { jobEnvironment } from "./environment.ts";
import { recordIn } from "./reports.ts";
import type { BatchSighting } from "./scheduler.ts";
import { isDamage } from "./workdir.ts";

const KILL_AFTER_MS = 60_000;
const LAUNCH = "echo $$ >pid; exec /bin/sh launch.sh";
/** Reads the pipe until it has no writer, and then gives its first argument to the command in the others. */
const WATCH = 'cat; exec </dev/null; input=$1; shift; printf "%s\\n" "$input" | "$@"';

export interface NextCall {
  readonly argv: readonly string[];
  readonly input: string;
}

export class LocalProcess {
  constructor(private readonly folder: AttemptFolder) {}

  prepare(script: string): void {
    writeFileAtomic(this.file("launch.sh"), script);
  }

  async start(next: NextCall): Promise<void> {
    if (!existsSync(this.file("alive"))) {
      execFileSync(findProgram("mkfifo") ?? "mkfifo", ["-m", "600", this.file("alive")], { stdio: "pipe" });
    }
    const log = openSync(this.folder.batchLog, "a");
    const held = openSync(this.file("alive"), constants.O_RDWR);
    const watched = openSync(this.file("alive"), constants.O_RDONLY);
    try {
      await detach([WATCH, "drover-next", next.input, ...next.argv], "/", [watched, "ignore", "ignore"]);
      await detach([LAUNCH], this.folder.path, ["ignore", log, log, held]);
    } finally {
      for (const file of [log, held, watched]) closeSync(file);
    }
  }

  isAlive(): boolean {
    try {
      closeSync(openSync(this.file("alive"), constants.O_WRONLY | constants.O_NONBLOCK));
      return true;
    } catch (error) {
      if (codeOf(error) === "ENOENT" || isDamage(error)) return false;
      throw error;
    }
  }

  cancel(): void {
    const hasEnded = existsSync(this.file("pid")) && !this.isAlive();
    if (hasEnded || !existsSync(this.file("launch.sh"))) return;
    this.signal("SIGTERM");
    if (!existsSync(this.file("cancelled"))) writeFileSync(this.file("cancelled"), "");
  }

  /** For a runner that does not heed its cancellation. */
  killIfOverdue(): void {
    const cancelled = statSync(this.file("cancelled"), { throwIfNoEntry: false });
    if (cancelled && Date.now() - cancelled.mtimeMs > KILL_AFTER_MS) this.signal("SIGKILL");
  }

  /** Undefined if it has not been started. */
  sighting(): Omit<BatchSighting, "batchId"> | undefined {
    if (this.isAlive()) return { batch: "running", detail: "" };
    if (existsSync(this.file("cancelled"))) return { batch: "cancelled", detail: "" };
    if (!existsSync(this.file("pid"))) return undefined;
    const end = recordIn(this.folder).record?.end;
    if (!end && this.isFile("claim") && this.folder.claimant() === "runner") {
      return { batch: "node-failed", detail: "its runner was killed, or the machine was restarted" };
    }
    return { batch: end?.kind === "exited" && end.exitCode === 0 ? "completed" : "failed", detail: "" };
  }

  /** The runner passes it on to the job's processes, and they do not outlive it. */
  private signal(signal: NodeJS.Signals): void {
    const pid = this.isFile("pid") ? Number(readFileIfPresent(this.file("pid"))) : 0;
    try {
      if (pid > 1 && this.isAlive()) process.kill(pid, signal);
    } catch (error) {
      if (codeOf(error) !== "ESRCH") throw error;
    }
  }

  /** A job can put a pipe there, which would never be read to its end, or close it to its owner. */
  private isFile(name: string): boolean {
    const status = statSync(this.file(name), { throwIfNoEntry: false });
    return status?.isFile() === true && (status.mode & constants.S_IRUSR) !== 0;
  }

  private file(name: string): string {
    return join(this.folder.path, name);
  }
}

async function detach(scriptAndWords: readonly string[], cwd: string, stdio: StdioOptions): Promise<void> {
  const child = spawn("/bin/sh", ["-c", ...scriptAndWords], { cwd, stdio, env: jobEnvironment(), detached: true });
  child.unref();
  await once(child, "spawn");
}
