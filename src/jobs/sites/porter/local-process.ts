// One job on the local machine: a shell that runs the runner, notes its exit status, and has the next job started.
//
// The shell and the runner hold a named pipe open. Whether the job still runs is whether that pipe has a reader,
// which needs no /proc and is not deceived by a reused process id or a reboot.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, constants, existsSync, openSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { codeOf } from "../../../base/errors.ts";
import { readFileIfPresent } from "../../../base/files.ts";
import { findProgram } from "../../../base/programs.ts";
import { jobEnvironment } from "./environment.ts";
import type { BatchSighting } from "./scheduler.ts";
import { quoted } from "./shell.ts";

const KILL_AFTER_MS = 60_000;

export interface NextCall {
  readonly argv: readonly string[];
  readonly input: string;
}

export class LocalProcess {
  constructor(private readonly folder: string) {}

  prepare(script: string, next: NextCall): void {
    const keeper = [
      "trap : TERM INT HUP",
      "echo $$ >pid",
      "/bin/sh ./launch.sh",
      "echo $? >exit-status",
      "exec 3<&-",
      "cd /",
      `printf '%s\\n' ${quoted(next.input)} | ${next.argv.map(quoted).join(" ")} >/dev/null 2>&1`,
    ];
    writeFileSync(this.file("launch.sh"), script);
    writeFileSync(this.file("keeper.sh"), `${keeper.join("\n")}\n`);
    if (existsSync(this.file("alive"))) return;
    execFileSync(findProgram("mkfifo") ?? "mkfifo", ["-m", "600", this.file("alive")], { stdio: "pipe" });
  }

  async start(): Promise<void> {
    const log = openSync(this.file("batch.log"), "a");
    const pipe = openSync(this.file("alive"), constants.O_RDONLY | constants.O_NONBLOCK);
    try {
      const options = { cwd: this.folder, env: jobEnvironment(), detached: true };
      const child = spawn("/bin/sh", [this.file("keeper.sh")], { ...options, stdio: ["ignore", log, log, pipe] });
      child.unref();
      await once(child, "spawn");
    } finally {
      closeSync(log);
      closeSync(pipe);
    }
  }

  isAlive(): boolean {
    try {
      closeSync(openSync(this.file("alive"), constants.O_WRONLY | constants.O_NONBLOCK));
      return true;
    } catch (error) {
      if (codeOf(error) === "ENXIO" || codeOf(error) === "ENOENT") return false;
      throw error;
    }
  }

  cancel(): void {
    if (!existsSync(this.file("keeper.sh")) || existsSync(this.file("exit-status"))) return;
    if (!existsSync(this.file("cancelled"))) writeFileSync(this.file("cancelled"), "");
    this.signal("SIGTERM");
  }

  /** For a runner that does not heed its cancellation. */
  killIfOverdue(): void {
    const cancelled = statSync(this.file("cancelled"), { throwIfNoEntry: false });
    if (cancelled && Date.now() - cancelled.mtimeMs > KILL_AFTER_MS) this.signal("SIGKILL");
  }

  /** Of a job that neither waits nor runs. Undefined if it never was started. */
  ending(): Omit<BatchSighting, "batchId"> | undefined {
    if (existsSync(this.file("cancelled"))) return { batch: "cancelled", detail: "" };
    const status = readFileIfPresent(this.file("exit-status"))?.trim();
    if (status === "0") return { batch: "completed", detail: "" };
    if (status !== undefined) return { batch: "failed", detail: `the runner ended with status ${status}` };
    if (!existsSync(this.file("pid"))) return undefined;
    return { batch: "node-failed", detail: "its processes were killed, or the machine was restarted" };
  }

  /** The shell leads a process group, whose id is not given out again while the pipe is held. */
  private signal(signal: NodeJS.Signals): void {
    const pid = Number(readFileIfPresent(this.file("pid")));
    try {
      if (pid > 1 && this.isAlive()) process.kill(-pid, signal);
    } catch (error) {
      if (codeOf(error) !== "ESRCH") throw error;
    }
  }

  private file(name: string): string {
    return join(this.folder, name);
  }
}
