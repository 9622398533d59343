// Starts programs, and reads from the kernel what they and their children cost.

import { type ChildProcess, execFile, execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { setTimeout as pause } from "node:timers/promises";
import { promisify } from "node:util";
import type { Closers } from "../../src/base/closers.ts";
import { codeOf } from "../../src/base/errors.ts";
import { packagePath } from "../../src/base/package.ts";
import { median, sum } from "./benchmark.ts";

export interface Program {
  readonly argv: readonly [string, ...string[]];
  /** Added to a bare environment. The caller's is left out: NODE_EXTRA_CA_CERTS alone can triple Node's start. */
  readonly env?: Readonly<Record<string, string>>;
  /** For a `Background` that must not run as root. */
  readonly account?: { readonly uid?: number; readonly gid?: number };
}

const BARE = { PATH: "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin" };
const WARM_UP_RUNS = 2;
const TIMED = 'TIMEFORMAT="%3U %3S"; time "$@" 2>&1';
const TICK_MS = 10;
const PATIENCE_MS = 90_000;

export function drover(home: string, ...words: string[]): Program {
  return { argv: [process.execPath, packagePath("dist", "drover.js"), ...words], env: { DROVER_HOME: home } };
}

/** Gives its standard output. Throws if it fails. */
export function runToEnd({ argv: [name, ...words], env }: Program): string {
  return execFileSync(name, words, { env: { ...BARE, ...env }, encoding: "utf8", stdio: "pipe" });
}

/** Like `runToEnd`, while other work goes on. */
export async function outputOf({ argv: [name, ...words], env }: Program): Promise<string> {
  const options = { env: { ...BARE, ...env }, maxBuffer: Number.POSITIVE_INFINITY };
  return (await promisify(execFile)(name, words, options)).stdout;
}

/** The median CPU milliseconds of each program, with its children. They take turns, so that noise falls on all. */
export function cpuOfRuns(programs: readonly Program[], runs: number): number[] {
  const turns = Array.from({ length: WARM_UP_RUNS + runs }, () => programs.map(cpuOfRun)).slice(WARM_UP_RUNS);
  return programs.map((_, index) => median(turns.map((turn) => turn[index] ?? Number.NaN)));
}

function cpuOfRun({ argv, env }: Program): number {
  const { status, stdout, stderr } = spawnSync("bash", ["--norc", "-c", TIMED, "bash", ...argv], {
    env: { ...BARE, ...env },
    encoding: "utf8",
  });
  if (status !== 0) throw new Error(`${argv.join(" ")} exited with status ${status}:\n${stdout}`);
  const [user, system] = stderr.split(" ");
  return 1000 * (Number(user) + Number(system));
}

export class Background {
  private readonly child: ChildProcess;
  private output = "";

  constructor({ argv: [name, ...words], env, account }: Program, closers: Closers) {
    const child = spawn(name, words, { ...account, env: { ...BARE, ...env }, stdio: ["ignore", "pipe", "pipe"] });
    const exited = once(child, "exit");
    this.child = child;
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (text) => {
        this.output += text;
      });
    }
    closers.add(async () => {
      child.kill();
      // In case it was stopped.
      child.kill("SIGCONT");
      await exited;
    });
  }

  says(pattern: RegExp): Promise<void> {
    return until(
      () => pattern.test(this.output),
      () => `${pattern} in:\n${this.output}`,
    );
  }

  signal(name: NodeJS.Signals): void {
    if (!this.child.kill(name)) throw new Error(`a program has ended:\n${this.output}`);
  }

  /** Gives the CPU milliseconds of its whole life, to the tick. No other program may end meanwhile. */
  async stop(): Promise<number> {
    const before = cpuMsOfEndedChildren("self");
    this.signal("SIGTERM");
    const [status] = await once(this.child, "exit");
    if (status !== 0) throw new Error(`a program stopped with status ${status}:\n${this.output}`);
    return cpuMsOfEndedChildren("self") - before;
  }

  /** The kernel's numbers for its threads, and for those of its living descendants. */
  threads(): string[] {
    return familyOf(`${this.child.pid}`).flatMap((pid) => readdirSync(`/proc/${pid}/task`));
  }

  /** So far, with its living descendants: threads to the nanosecond, and children that have ended to the tick. */
  cpuMs(): number {
    try {
      return sum(familyOf(`${this.child.pid}`).map(cpuMsOf));
    } catch (error) {
      // One of them has just ended, and is now counted with its parent.
      if (!["ENOENT", "ESRCH"].includes(codeOf(error) ?? "")) throw error;
      return sum(familyOf(`${this.child.pid}`).map(cpuMsOf));
    }
  }

  /** In millions of bytes. Pages that it shares with its living descendants, such as libc's, count for each. */
  peakRssMb(): number {
    const kibibytes = familyOf(`${this.child.pid}`).map((pid) =>
      Number(/^VmHWM:\s+(\d+)/m.exec(read(pid, "status"))?.[1]),
    );
    return (sum(kibibytes) * 1024) / 1e6;
  }
}

const read = (pid: string, file: string): string => readFileSync(`/proc/${pid}/${file}`, "utf8");

function familyOf(pid: string): string[] {
  const { stdout, error } = spawnSync("pgrep", ["-P", pid], { encoding: "utf8" });
  if (error) throw error;
  return [pid, ...(stdout.match(/\d+/g) ?? []).flatMap(familyOf)];
}

function cpuMsOf(pid: string): number {
  const threads = readdirSync(`/proc/${pid}/task`);
  const nanoseconds = threads.map((id) => Number.parseInt(read(pid, `task/${id}/schedstat`), 10));
  return sum(nanoseconds) / 1e6 + cpuMsOfEndedChildren(pid);
}

function cpuMsOfEndedChildren(pid: string): number {
  const afterName = read(pid, "stat")
    .replace(/^.*\) /s, "")
    .split(" ");
  return (Number(afterName[13]) + Number(afterName[14])) * TICK_MS;
}

export async function until(holds: () => boolean | Promise<boolean>, wanted: () => string): Promise<void> {
  const deadline = performance.now() + PATIENCE_MS;
  while (!(await holds())) {
    if (performance.now() > deadline) throw new Error(`gave up waiting for ${wanted()}`);
    await pause(100);
  }
}

/** HOST:PORT on loopback. */
export async function freeEndpoint(): Promise<string> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return `127.0.0.1:${port}`;
}
