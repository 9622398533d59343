// What Linux says of one process. It is read many times a second, so through one buffer and without a stat call.

import { closeSync, openSync, readdirSync, readSync, writeFileSync } from "node:fs";

export interface ProcessState {
  readonly pid: number;
  /** With the id, it tells a process from a later one that has the same id. */
  readonly started: string;
  readonly name: string;
  /** Of its first thread: R, S, D, T and so on. */
  readonly state: string;
  readonly parent: number;
  readonly group: number;
  readonly session: number;
  readonly hasTerminal: boolean;
  readonly threads: number;
  /** Hundredths of a second on a CPU, with those of the children that it has waited for. */
  readonly ticks: number;
}

const SIGTSTP_BIT = 1n << 19n;
const buffer = Buffer.alloc(16_384);

export function listPids(folder = "/proc"): number[] {
  try {
    return readdirSync(folder).map(Number).filter(Number.isInteger);
  } catch {
    return [];
  }
}

/** Undefined once it has ended. */
export function stateOf(pid: number): ProcessState | undefined {
  const stat = read(`/proc/${pid}/stat`);
  const nameEnd = stat.lastIndexOf(")");
  const fields = stat.slice(nameEnd + 2).split(" ", 20);
  const [state = "", started] = [fields[0], fields[19]];
  const at = (index: number): number => Number(fields[index]);
  // A process whose first thread has ended looks like a zombie while the others run.
  if (started === undefined || (state === "Z" && at(17) <= 1)) return undefined;
  return {
    pid,
    started,
    name: stat.slice(stat.indexOf("(") + 1, nameEnd),
    state,
    parent: at(1),
    group: at(2),
    session: at(3),
    hasTerminal: at(4) !== 0,
    threads: at(17),
    ticks: at(11) + at(12) + at(13) + at(14),
  };
}

/** Undefined if it has ended, even if another now has its id. */
export function stateNow({ pid, started }: ProcessState): ProcessState | undefined {
  const now = stateOf(pid);
  return now?.started === started ? now : undefined;
}

export function signal({ pid }: ProcessState, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch {
    // It has ended meanwhile, or has become another user's.
  }
}

export function wantsCpu(process: ProcessState): boolean {
  if (process.state === "R" || process.threads === 1) return process.state === "R";
  return threadsOf(process).some((thread) => /\) R [^)]*$/.test(read(`${thread}/stat`)));
}

/** By thread: how long it has waited for a CPU in all. Empty where the kernel does not count that. */
export function waitsOf(process: ProcessState): [thread: string, ms: number][] {
  return threadsOf(process).flatMap((thread) => {
    const [ran = "0", waited] = read(`${thread}/schedstat`).split(" ");
    return waited === undefined || ran === "0" ? [] : [[thread, Number(waited) / 1e6]];
  });
}

export function residentBytes(pid: number): number {
  return kibibytesIn(read(`/proc/${pid}/status`), "VmRSS") ?? 0;
}

export function nodeMemory(): { total: number; available: number } {
  const meminfo = read("/proc/meminfo");
  const total = kibibytesIn(meminfo, "MemTotal") ?? 0;
  return { total, available: kibibytesIn(meminfo, "MemAvailable") ?? total };
}

export function isTraced({ pid }: ProcessState): boolean {
  return /^TracerPid:\s*[1-9]/m.test(read(`/proc/${pid}/status`));
}

export function hasCtrlZPending({ pid }: ProcessState): boolean {
  const [, pending = "0"] = /^ShdPnd:\s*([0-9a-f]+)/m.exec(read(`/proc/${pid}/status`)) ?? [];
  return (BigInt(`0x${pending}`) & SIGTSTP_BIT) !== 0n;
}

/** Makes it, and what it starts, the kernel's first choice when memory runs out. */
export function offerToOomKiller(pid: number): void {
  try {
    writeFileSync(`/proc/${pid}/oom_score_adj`, "1000");
  } catch {
    // It has ended, or is not dumpable.
  }
}

function threadsOf({ pid, threads }: ProcessState): string[] {
  return (threads === 1 ? [pid] : listPids(`/proc/${pid}/task`)).map((thread) => `/proc/${pid}/task/${thread}`);
}

function kibibytesIn(text: string, key: string): number | undefined {
  const at = text.indexOf(`${key}:`);
  return at < 0 ? undefined : 1024 * Number.parseInt(text.slice(at + key.length + 1), 10);
}

function read(path: string): string {
  let file: number | undefined;
  try {
    file = openSync(path, "r");
    return buffer.toString("latin1", 0, readSync(file, buffer));
  } catch {
    return "";
  } finally {
    if (file !== undefined) closeSync(file);
  }
}
