// A plugin's process and all that descend from it: marked, measured, and ended even if Drover is killed.
//
// The mark is a random value of RLIMIT_LOCKS, which Linux has not enforced since 2.4. Unlike a process group or a variable
// it outlives setsid, a double fork and `env -i`; unlike a cgroup it needs no privilege; and reading it never blocks.

import { spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { systemProgram } from "./launch.ts";

export interface Usage {
  readonly processes: number;
  readonly memoryBytes: number;
  readonly cpuMs: number;
}

const NICENESS = 10;
const MS_A_TICK = 10;
// Reserved memory counts here, so this only stops a runaway before the next inspection would.
const DATA_LIMIT_FACTOR = 4;

/** Waits for the end of its input, which Drover's death brings too. Repeats until a search finds nobody new. */
const REAPER = `
trap '' HUP INT TERM
read -r _
kill -9 "-$2"
for _ in 1 2 3 4 5 6 7 8 9 10; do
  found=$(grep -ls "^Max file locks  *$1 " /proc/[0-9]*/limits)
  [ "$found" = "$before" ] && break
  before=$found
  for file in $found; do
    pid=\${file%/limits}
    kill -9 "\${pid#/proc/}"
  done
done`;

export class ProcessFamily {
  private readonly mark = String(randomInt(2 ** 40, 2 ** 47));
  private leader: string | undefined;
  private members: string[] = [];
  private strangers = new Set<string>();
  private lastTicks = 0;
  private cpuMs = 0;

  /** The words that run `argv` with the mark, at low priority and with a bound on its memory. */
  wrap(argv: readonly string[], memoryBytes: number): string[] {
    const own = readProc("self", "limits");
    const isFree = (limit: string): boolean => new RegExp(`^Max ${limit} +\\S+ +unlimited`, "m").test(own);
    const limits = ["--core=0:"];
    if (isFree("file locks")) limits.push(`--locks=${this.mark}:`);
    if (isFree("data size")) limits.push(`--data=${DATA_LIMIT_FACTOR * memoryBytes}:`);
    const prlimit = systemProgram("prlimit");
    const nice = systemProgram("nice");
    return [...(prlimit ? [prlimit, ...limits, "--"] : []), ...(nice ? [nice, "-n", `${NICENESS}`] : []), ...argv];
  }

  /** Takes the started process, which leads a group. Gives the function that kills the whole family. */
  adopt(pid: number): () => Promise<void> {
    this.leader = String(pid);
    this.members = [this.leader];
    writeProc(this.leader, "oom_score_adj", "1000");
    // Where the scheduler groups by session, a process's own niceness counts only within its session.
    writeProc(this.leader, "autogroup", `${NICENESS}`);
    const reaper = spawn("/bin/sh", ["-c", REAPER, "drover-plugin-reaper", this.mark, this.leader], {
      cwd: "/",
      env: { PATH: "/usr/bin:/bin" },
      detached: true,
      stdio: ["pipe", "ignore", "ignore"],
    });
    const ended = new Promise<void>((resolve) => reaper.on("error", () => resolve()).on("exit", () => resolve()));
    reaper.stdin?.on("error", () => {});
    return () => {
      this.leader = undefined;
      this.members = [];
      reaper.stdin?.destroy();
      return ended;
    };
  }

  /** Looks for new members. Only processes that have started since the last search are read. */
  search(): void {
    if (this.leader === undefined) return;
    const marked = new RegExp(`^Max file locks +${this.mark} `, "m");
    const known = this.strangers;
    this.strangers = new Set();
    this.members = [];
    for (const pid of readdirSync("/proc").filter((name) => /^\d/.test(name))) {
      if (pid === this.leader || (!known.has(pid) && marked.test(readProc(pid, "limits")))) this.members.push(pid);
      else this.strangers.add(pid);
    }
  }

  /** Of the members last found, with the children that they have waited for. It never falls. */
  cpuSoFar(): number {
    let ticks = 0;
    for (const pid of this.members) {
      const stat = readProc(pid, "stat");
      const times = stat
        .slice(stat.lastIndexOf(")") + 2)
        .split(" ")
        .slice(11, 15);
      for (const time of times) ticks += Number(time);
    }
    // An orphan that ends takes its time out of the sum.
    this.cpuMs += Math.max(0, ticks - this.lastTicks) * MS_A_TICK;
    this.lastTicks = ticks;
    return this.cpuMs;
  }

  usage(): Usage {
    this.search();
    let memoryBytes = 0;
    for (const pid of this.members) {
      memoryBytes += 1024 * Number(/^VmRSS:\s*(\d+)/m.exec(readProc(pid, "status"))?.[1] ?? 0);
    }
    return { processes: this.members.length, memoryBytes, cpuMs: this.cpuSoFar() };
  }
}

function writeProc(pid: string, file: string, text: string): void {
  try {
    writeFileSync(`/proc/${pid}/${file}`, text);
  } catch {
    // It has ended already, or this kernel has no such setting.
  }
}

function readProc(pid: string, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "latin1");
  } catch {
    return "";
  }
}
