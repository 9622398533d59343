// Every process but the kernel's threads, from files that cannot hang. It can tell cheaply that none is new.

import { closeSync, existsSync, openSync, readdirSync, readSync } from "node:fs";
import { join } from "node:path";
import { codeOf } from "../../../base/errors.ts";
import type { Machine } from "../machine.ts";

/** USER_HZ, which is 100 on every platform that Node runs on. */
export const TICKS_A_SECOND = 100;

export interface Process {
  readonly pid: number;
  /** Pid and start time: unlike a pid, never used again. */
  readonly key: string;
  /** A process can set this to whatever it likes. */
  readonly name: string;
  readonly state: string;
  readonly parent: number;
  readonly session: number;
  /** Since the boot. */
  readonly startTicks: number;
  readonly cpuTicks: number;
  /** Of the children that it has waited for. */
  readonly childTicks: number;
  readonly virtualBytes: number;
  /** The real user, which no program that is merely setuid changes. */
  readonly uid: number;
  readonly residentPages: number;
  readonly residentBytes: number;
  /** It lives in a container's PID namespace. */
  readonly nested: boolean;
}

const KERNEL_THREAD = 0x200000;
const MOST_PIDS_TO_TRY = 32;
const GONE_OR_HIDDEN = new Set(["ENOENT", "ESRCH", "EACCES", "EPERM", "ENOTDIR", "EISDIR", "ENODEV"]);
let buffer: Buffer | undefined;

/** The first 16 KiB of a file; empty if it is gone or hidden. */
export function readStart(path: string): string {
  let file: number | undefined;
  try {
    file = openSync(path, "r");
    buffer ??= Buffer.allocUnsafeSlow(16_384);
    return buffer.toString("utf8", 0, readSync(file, buffer));
  } catch (error) {
    if (GONE_OR_HIDDEN.has(codeOf(error) ?? "")) return "";
    throw error;
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

export class ProcessList {
  readonly proc: string;
  private kernelThreads = new Set<number>();
  private newestPid = Number.NaN;
  /** The last listing had a new process, which may since have become another program. */
  private unsettled = true;
  private last: ReadonlyMap<number, Process> = new Map();

  constructor(private readonly machine: Machine) {
    this.proc = join(machine.root, "proc");
  }

  /** False only if no process that has begun since the last listing is alive. */
  mayHaveNew(): boolean {
    const newest = this.readNewestPid();
    const begun = newest - this.newestPid;
    if (this.unsettled || !(begun >= 0 && begun <= MOST_PIDS_TO_TRY)) return true;
    for (let pid = this.newestPid + 1; pid <= newest; pid++) {
      if (existsSync(`${this.proc}/${pid}`)) return true;
    }
    this.newestPid = newest;
    return false;
  }

  /** Far cheaper than a listing. */
  hasNamed(names: readonly string[]): boolean {
    const lines = names.map((name) => `${name}\n`);
    const newest = this.readNewestPid();
    return this.pids().some(
      (pid) => !this.isKernelThread(pid, newest) && lines.includes(readStart(`${this.proc}/${pid}/comm`)),
    );
  }

  /** By pid. Zombies are included, since their parents have yet to take over their CPU time. */
  read(): Map<number, Process> {
    const newest = this.readNewestPid();
    const processes = new Map<number, Process>();
    const kernelThreads = new Set<number>();
    for (const pid of this.pids()) {
      const found = this.isKernelThread(pid, newest) ? "kernel" : this.inspect(pid);
      if (found === "kernel") kernelThreads.add(pid);
      else if (found !== undefined) processes.set(pid, found);
    }
    this.unsettled = [...processes.values()].some(({ pid, key }) => this.last.get(pid)?.key !== key);
    this.last = processes;
    this.kernelThreads = kernelThreads;
    this.newestPid = newest;
    return processes;
  }

  private pids(): number[] {
    const names = existsSync(this.proc) ? readdirSync(this.proc) : [];
    return names.map(Number).filter(Number.isInteger);
  }

  /** It was one at the last listing, and its pid has not been given out since. */
  private isKernelThread(pid: number, newest: number): boolean {
    const before = this.newestPid;
    return this.kernelThreads.has(pid) && newest >= before && (pid <= before || pid > newest);
  }

  private readNewestPid(): number {
    return Number(this.machine.files.read("proc/loadavg")?.split(" ")[4]);
  }

  private inspect(pid: number): Process | "kernel" | undefined {
    const stat = readStart(`${this.proc}/${pid}/stat`);
    const nameEnd = stat.lastIndexOf(")");
    if (nameEnd < 0) return undefined;
    const fields = stat.slice(nameEnd + 2).split(" ", 22);
    // Numbered as in proc(5).
    const field = (number: number): number => Number(fields[number - 3]);
    if (field(9) & KERNEL_THREAD) return "kernel";
    const key = `${pid}@${field(22)}`;
    const last = this.last.get(pid);
    // The status file is the dearest to read, and only root can become another user.
    const unchanged = last?.key === key && last.uid !== 0 && last.residentPages === field(24);
    const status = unchanged ? last : this.readStatus(pid);
    if (status === undefined) return undefined;
    return {
      pid,
      key,
      name: stat.slice(stat.indexOf("(") + 1, nameEnd),
      state: fields[0] ?? "",
      parent: field(4),
      session: field(6),
      startTicks: field(22),
      cpuTicks: field(14) + field(15),
      childTicks: field(16) + field(17),
      virtualBytes: field(23),
      residentPages: field(24),
      residentBytes: status.residentBytes,
      uid: status.uid,
      nested: status.nested,
    };
  }

  private readStatus(pid: number): Pick<Process, "uid" | "residentBytes" | "nested"> | undefined {
    const status = readStart(`${this.proc}/${pid}/status`);
    const uid = /^Uid:\s+(\d+)/m.exec(status)?.[1];
    if (uid === undefined) return undefined;
    return {
      uid: Number(uid),
      residentBytes: Number(/^VmRSS:\s+(\d+)/m.exec(status)?.[1] ?? 0) * 1024,
      nested: /^NSpid:\t\d+\t\d/m.test(status),
    };
  }
}
