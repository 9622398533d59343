// A real terminal for a serial job, without a native module. The runner holds both ends and copies the bytes itself.
// The calls that Node lacks are left to programs that a Linux node has: perl or python3, setsid and stty.

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, constants, openSync, readSync, writeSync } from "node:fs";
import { ReadStream } from "node:tty";
import { type Clock, sleep } from "../../base/clock.ts";
import { codeOf, DroverError, messageOf } from "../../base/errors.ts";
import { readFileIfPresent } from "../../base/files.ts";
import type { ConsoleSignal, TerminalSize } from "../../contracts/console.ts";
import { type ProgramEnd, runToEnd, type Workplace } from "../job-program.ts";
import { findOnPath, gather } from "../mpi/child.ts";
import { OutputPipe } from "../output-pipe.ts";
import type { InputSink } from "./input-queue.ts";
import { CTRL_D } from "./line-editor.ts";

const TOOL_TIMEOUT_MS = 10_000;
const LONGEST_PAUSE_MS = 20;
const FLOOD_BYTES = 2048;
const GATHER_BYTES = 128 << 10;
const FOREGROUND_FIELD = 5;

/** TIOCSPTLCK and TIOCGPTN. */
const REQUESTS = process.arch === "ppc64" ? [0x80045431, 0x40045430] : [0x40045431, 0x80045430];
/** Each unlocks the terminal on descriptor 3, and prints its number. */
const IN_PERL = `open M, "+<&=3" or die; $n = pack "i", 0;
ioctl(M, $ARGV[0], $n) && ioctl(M, $ARGV[1], $n) or die; print unpack "i", $n`;
const IN_PYTHON = `import fcntl, struct, sys
fcntl.ioctl(3, int(sys.argv[1]), bytes(4))
print(struct.unpack("i", fcntl.ioctl(3, int(sys.argv[2]), bytes(4)))[0])`;
const UNLOCKERS = [
  ["perl", "-e", IN_PERL],
  ["python3", "-I", "-S", "-c", IN_PYTHON],
  ["/usr/libexec/platform-python", "-I", "-S", "-c", IN_PYTHON],
];

/**
 * The terminal's session is outside the process group by which some batch systems end a job. So this kills it if the
 * runner goes without a goodbye. It has no children that could be taken for the job's.
 */
const GUARD_SCRIPT = `trap "" HUP INT QUIT USR1 USR2 XCPU
read -r goodbye && exit
session=$1
for round in 1 2 3; do
  for stat in /proc/[0-9]*/stat; do
    read -r line <"$stat" && set -- \${line##*) } && [ "$4" = "$session" ] && kill -s KILL "\${line%% *}"
  done
done`;

export type ToolFinder = (name: string) => string | undefined;

const findTool: ToolFinder = (name) => findOnPath(name, { env: process.env, cwd: "/" });

interface Parts {
  readonly master: number;
  readonly slave: number;
  readonly setsid: string;
  readonly stty: string;
}

export class Pty implements InputSink {
  private leader: number | undefined;
  private wanted: TerminalSize | undefined;
  private resizing: Promise<unknown> | undefined;
  private isAtLineStart = true;
  private isClosed = false;

  private constructor(
    private readonly parts: Parts,
    private readonly clock: Clock,
  ) {}

  /** Throws, with what the node lacks, if there can be none. */
  static async open(clock: Clock, find = findTool): Promise<Pty> {
    const [setsid, stty] = [find("setsid"), find("stty")];
    if (process.platform !== "linux" || !setsid || !stty) throw new DroverError("it needs Linux, setsid and stty");
    const master = openSync("/dev/ptmx", constants.O_RDWR | constants.O_NOCTTY | constants.O_NONBLOCK);
    try {
      const slave = openSync(`/dev/pts/${await unlock(master, find)}`, constants.O_RDWR | constants.O_NOCTTY);
      return new Pty({ master, slave, setsid, stty }, clock);
    } catch (cause) {
      closeSync(master);
      throw new DroverError(messageOf(cause), { cause });
    }
  }

  /** Closing that pipe closes the terminal. */
  readInto(take: (chunk: Buffer) => void): OutputPipe {
    const { master, slave } = this.parts;
    const reader = new ReadStream(master);
    const takeMore = (chunk: Buffer): void =>
      take(chunk.length < FLOOD_BYTES || reader.readableLength > 0 ? chunk : this.withWhatFollows(chunk));
    return new OutputPipe({ readEnd: master, writeEnd: slave }, takeMore, reader);
  }

  /** As the leader of a session whose terminal this is. */
  async run(path: string, words: readonly string[], workplace: Workplace, onStart: () => void): Promise<ProgramEnd> {
    const { slave, setsid } = this.parts;
    let guard: ChildProcess | undefined;
    let guardGone: Promise<unknown> | undefined;
    await this.resizing;
    try {
      return await runToEnd(path, words, workplace, [slave, slave, slave], {
        through: [setsid, "--ctty"],
        onStart: (pid) => {
          this.leader = pid;
          const argv = ["-c", GUARD_SCRIPT, "sh", String(pid)];
          guard = spawn("/bin/sh", argv, { stdio: ["pipe", "ignore", "ignore"], cwd: "/", detached: true });
          guard.stdin?.on("error", () => {});
          guardGone = once(guard, "exit").catch(() => {});
          onStart();
        },
      });
    } finally {
      this.leader = undefined;
      guard?.stdin?.end("\n");
      await guardGone;
    }
  }

  resize(size: TerminalSize): void {
    this.wanted = size;
    this.resizing ??= this.applySizes().finally(() => {
      this.resizing = undefined;
    });
  }

  /** A key's signal goes to the command in the foreground, as the key's would. */
  signal(signal: ConsoleSignal): void {
    if (this.leader === undefined) return;
    try {
      const stat = readFileIfPresent(`/proc/${this.leader}/stat`) ?? "";
      const foreground = Number(stat.slice(stat.lastIndexOf(")") + 2).split(" ")[FOREGROUND_FIELD]);
      const isKeys = (signal === "SIGINT" || signal === "SIGQUIT") && foreground > 1;
      process.kill(-(isKeys ? foreground : this.leader), signal);
    } catch {
      // It has ended meanwhile.
    }
  }

  /** Node would wait for a full terminal by spinning. */
  async write(bytes: Uint8Array): Promise<void> {
    // What is typed after a resize finds the new size.
    if (this.resizing) await this.resizing;
    this.isAtLineStart = bytes.at(-1) === 0x0a || bytes.at(-1) === 0x0d;
    for (let done = 0, pause = 1; done < bytes.length && !this.isClosed; ) {
      try {
        done += writeSync(this.parts.master, bytes, done);
        pause = 1;
      } catch (error) {
        if (codeOf(error) !== "EAGAIN") return;
        await sleep(this.clock, pause);
        pause = Math.min(2 * pause, LONGEST_PAUSE_MS);
      }
    }
  }

  /** Within a line, the first Ctrl-D only hands that over. */
  end(): Promise<void> {
    return this.write(Buffer.from(this.isAtLineStart ? [CTRL_D] : [CTRL_D, CTRL_D]));
  }

  /** Before its pipe is closed, after which the descriptors' numbers may be another file's. */
  close(): void {
    this.isClosed = true;
  }

  /** A terminal gives 4 KiB at a time, and a turn of the event loop for each would halve a flood's speed. */
  private withWhatFollows(chunk: Buffer): Buffer {
    const gathered = Buffer.allocUnsafe(chunk.length + GATHER_BYTES);
    let filled = chunk.copy(gathered);
    try {
      for (let count = 1; count > 0 && filled < gathered.length; filled += count) {
        count = readSync(this.parts.master, gathered, filled, gathered.length - filled, null);
      }
    } catch {
      // EAGAIN: that was all.
    }
    return gathered.subarray(0, filled);
  }

  private async applySizes(): Promise<void> {
    while (this.wanted && !this.isClosed) {
      const words = ["rows", String(this.wanted.rows), "cols", String(this.wanted.columns)];
      this.wanted = undefined;
      // Any other setting would wait for output that is being held.
      const settings = this.leader === undefined ? ["iutf8"] : [];
      await ask([this.parts.stty, ...words, ...settings], [this.parts.slave, "ignore", "ignore"]).catch(() => {});
    }
  }
}

async function unlock(master: number, find: ToolFinder): Promise<string> {
  for (const [name = "", ...words] of UNLOCKERS) {
    const path = find(name);
    const said = path && (await ask([path, ...words, ...REQUESTS.map(String)], ["ignore", "pipe", "ignore", master]));
    if (said && /^\d+$/.test(said)) return said;
  }
  throw new DroverError("it needs perl or python3");
}

/** What it has printed; nothing if it has failed. */
async function ask([path = "", ...words]: string[], stdio: (number | "ignore" | "pipe")[]): Promise<string> {
  const child = spawn(path, words, { stdio, cwd: "/", timeout: TOOL_TIMEOUT_MS });
  const said = gather(child.stdout);
  const [status] = await once(child, "close").catch(() => []);
  return status === 0 ? said().trim() : "";
}
