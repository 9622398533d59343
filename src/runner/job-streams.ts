// The standard streams of a job's programs. All output goes to the attempt's logs, and the payload's also, in full,
// to the files that the job has named.

import { closeSync, mkdirSync, openSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, resolve } from "node:path";
import { codeOf, DroverError, messageOf } from "../base/errors.ts";
import { formatSize } from "../base/units.ts";
import { LOG_STREAMS, type LogStream } from "../contracts/attempt.ts";
import type { Payload } from "../contracts/job-spec.ts";
import type { AttemptFolder } from "./attempt-folder.ts";
import { BoundedLog } from "./bounded-log.ts";
import { openFifo } from "./fifo.ts";
import type { Stdio } from "./job-program.ts";
import { OutputPipe } from "./output-pipe.ts";

export type StreamNames = Pick<Payload, "stdin" | "stdout" | "stderr">;

export const UNNAMED: StreamNames = { stdin: null, stdout: null, stderr: null };

type Take = (chunk: Buffer) => void;
type Listener = (stream: LogStream, chunk: Buffer) => void;

/** What a console adds to a program's streams. */
export interface Tap {
  readonly onOutput?: Listener;
  /** Changes the output before it goes anywhere. */
  readonly filter?: (take: Take) => Take;
}

export class JobStreams {
  /** Hears the output that has no listener of its own. */
  onOutput: Listener = () => {};
  private isHeld = false;
  private readonly logs: Record<LogStream, BoundedLog>;
  private readonly pipes: OutputPipe[] = [];
  private readonly files: { readonly name: string; readonly file: number }[] = [];

  constructor(
    private readonly folder: AttemptFolder,
    /** Hears that a file which the job has named is incomplete. */
    private readonly onLoss: (reason: string) => void,
  ) {
    this.logs = { stdout: new BoundedLog(folder.log("stdout")), stderr: new BoundedLog(folder.log("stderr")) };
  }

  /** For one program. Two streams with the same name share a pipe, which keeps their order. */
  async open(names: StreamNames, cwd: string, tap: Tap = {}): Promise<Stdio> {
    const stdin = names.stdin === null ? "ignore" : this.openFile(names.stdin, cwd, "r");
    const stdout = await this.openPipe("stdout", names.stdout, cwd, tap);
    const joined = names.stdout && names.stderr && resolve(cwd, names.stdout) === resolve(cwd, names.stderr);
    return [stdin, stdout, joined ? stdout : await this.openPipe("stderr", names.stderr, cwd, tap)];
  }

  /** Where one stream of a program goes. */
  sink(stream: LogStream, name: string | null, cwd: string, onOutput = this.onOutput): Take {
    const named = name === null ? undefined : { name, file: this.openFile(name, cwd, "w") };
    return (chunk) => {
      onOutput(stream, chunk);
      if (named) this.guarded(named.name, () => writeFileSync(named.file, chunk));
      this.logs[stream].write(chunk);
    };
  }

  /** It is drained, held and closed with the others. Gives its end for a child. */
  adopt(pipe: OutputPipe): number {
    this.pipes.push(pipe);
    if (this.isHeld) pipe.hold(true);
    return pipe.writeEnd;
  }

  /** While they are held, a program that writes has to wait. */
  hold(isHeld: boolean): void {
    this.isHeld = isHeld;
    for (const pipe of this.pipes) pipe.hold(isHeld);
  }

  /** For the log of standard error. */
  note(chunk: Buffer): void {
    this.onOutput("stderr", chunk);
    this.logs.stderr.write(chunk);
  }

  /** After a program has ended: all that it wrote is then in its files. */
  drain(): void {
    for (const pipe of this.pipes) pipe.drain();
  }

  /** Gives warnings about the logs. */
  close(): string[] {
    for (const pipe of this.pipes) pipe.close();
    // NFS reports a full disk only now.
    for (const { name, file } of this.files) this.guarded(name, () => closeSync(file));
    return LOG_STREAMS.flatMap((stream) => {
      const log = this.logs[stream];
      log.close();
      if (log.fault !== undefined) return [`the log of ${stream} is incomplete: ${log.fault}`];
      return log.omittedBytes > 0 ? [`the log of ${stream} leaves out ${formatSize(log.omittedBytes)}`] : [];
    });
  }

  private async openPipe(stream: LogStream, name: string | null, cwd: string, tap: Tap): Promise<number> {
    const take = this.sink(stream, name, cwd, tap.onOutput);
    return this.adopt(new OutputPipe(await openFifo([tmpdir(), this.folder.path]), tap.filter?.(take) ?? take));
  }

  private openFile(name: string, cwd: string, mode: "r" | "w"): number {
    const path = resolve(cwd, name);
    try {
      if (!name.startsWith("/") && !path.startsWith(`${cwd}/`)) throw new Error("it is outside the job's folder");
      if (!name.startsWith("/") && mode === "w") mkdirSync(dirname(path), { recursive: true });
      const file = openSync(path, mode);
      this.files.push({ name, file });
      return file;
    } catch (cause) {
      const why = codeOf(cause) === "ENOENT" ? "no such file or folder on this node" : messageOf(cause);
      throw new DroverError(`${name} cannot be ${mode === "r" ? "read" : "written"}: ${why}`, { cause });
    }
  }

  private guarded(name: string, write: () => void): void {
    try {
      write();
    } catch (error) {
      this.onLoss(`${name} cannot be written: ${messageOf(error)}`);
    }
  }
}
