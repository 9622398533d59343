// One start of a plugin's program: its pipes, bounded in both directions, and its end.

import { type ChildProcess, spawn } from "node:child_process";
import { StringDecoder } from "node:string_decoder";
import type { Clock } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import { formatSize } from "../../base/units.ts";
import { environmentOf, type Placement } from "./launch.ts";
import { Allowance, type Limits, MAX_LINE_BYTES } from "./limits.ts";
import { ProcessFamily } from "./process-family.ts";

export interface ProcessListener {
  line(text: string): void;
  errorLine(text: string): void;
  /** Once, and nothing follows it. The cause reads on from the plugin's name: `exited with status 1`. */
  broke(cause: string): void;
}

export interface ProcessOptions extends Placement {
  readonly clock: Clock;
  /** Measures deadlines where `clock` is simulated, since a process takes real time. */
  readonly realClock?: Clock | undefined;
  readonly limits: Limits;
}

// How long a pipe may stay open, held by something that could not be killed.
const PIPE_GRACE_MS = 250;

export class PluginProcess {
  readonly family = new ProcessFamily();
  /** It has ended, and its children were killed. Late or never, if it is stuck in the kernel. */
  readonly gone: Promise<void>;
  private readonly child: ChildProcess;
  private readonly killFamily: () => Promise<void>;
  private silenced = false;
  private exited = false;

  constructor(
    argv: readonly string[],
    private readonly options: ProcessOptions,
    private readonly listener: ProcessListener,
  ) {
    const { dir, account, limits } = options;
    const [program = "", ...words] = this.family.wrap(argv, limits.memoryBytes);
    const env = environmentOf(options);
    this.child = spawn(program, words, { cwd: dir, env, uid: account?.uid, gid: account?.gid, detached: true });
    this.killFamily = this.child.pid === undefined ? async () => {} : this.family.adopt(this.child.pid);
    // Its exit, or a deadline, tells of a plugin that has closed its input.
    this.child.stdin?.on("error", () => {});
    this.read("stdout", new Allowance(options.clock, limits.outputBytes), (text) => listener.line(text));
    this.read("stderr", new Allowance(options.clock, limits.errorBytes), (text) => listener.errorLine(text));
    this.gone = this.follow();
  }

  write(line: string): void {
    const { stdin } = this.child;
    if (!stdin?.writable || this.silenced) return;
    const { unreadBytes } = this.options.limits;
    if (stdin.writableLength <= unreadBytes) stdin.write(`${line}\n`);
    else this.abort(`does not keep up with its input: more than ${formatSize(unreadBytes)} waits unread`);
  }

  signal(signal: NodeJS.Signals): void {
    this.child.kill(signal);
  }

  endInput(): void {
    this.child.stdin?.end();
  }

  abort(cause: string): void {
    if (this.silenced) return;
    this.kill();
    this.listener.broke(cause);
  }

  kill(): void {
    this.silenced = true;
    this.family.cpuSoFar();
    try {
      if (this.child.pid !== undefined && !this.exited) process.kill(-this.child.pid, "SIGKILL");
    } catch {
      // It has changed its user.
    }
    void this.killFamily();
    for (const stream of this.child.stdio ?? []) stream?.destroy();
  }

  private async follow(): Promise<void> {
    const closed = new Promise<void>((resolve) => this.child.once("close", () => resolve()));
    const cause = await new Promise<string>((resolve) => {
      this.child.on("error", (error) => resolve(`could not be started in ${this.options.dir}: ${messageOf(error)}`));
      this.child.once("exit", (status, signal) =>
        resolve(signal ? `was ended by ${signal}` : `exited with status ${status}`),
      );
    });
    this.exited = true;
    await this.killFamily();
    // Its last words may still be in the pipes.
    const giveUp = setTimeout(() => setImmediate(() => this.abort(cause)), PIPE_GRACE_MS);
    await closed;
    clearTimeout(giveUp);
    this.abort(cause);
  }

  private read(name: "stdout" | "stderr", allowance: Allowance, take: (line: string) => void): void {
    const stream = name === "stdout" ? "standard output" : "standard error";
    const decoder = new StringDecoder();
    let partial = "";
    const onData = (chunk: Buffer): void => {
      if (!allowance.take(chunk.length)) {
        this.abort(`flooded its ${stream}: ${allowance.describe(formatSize)}`);
        return;
      }
      const lines = decoder.write(chunk).split("\n");
      lines[0] = partial + lines[0];
      partial = lines.at(-1) ?? "";
      for (const [index, line] of lines.entries()) {
        if (Buffer.byteLength(line) > MAX_LINE_BYTES) {
          this.abort(`printed a line of more than ${formatSize(MAX_LINE_BYTES)} on its ${stream}`);
        }
        if (!this.silenced && index < lines.length - 1) take(line);
      }
    };
    const onEnd = (): void => {
      if (partial !== "" && !this.silenced) take(partial);
    };
    this.child[name]
      ?.on("data", onData)
      .on("end", onEnd)
      .on("error", () => {});
  }
}
