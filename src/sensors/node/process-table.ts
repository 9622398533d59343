// Counts processes by name. While those it knows are alive and enough, it looks at them alone, not at all of /proc.

import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { basename, join } from "node:path";
import type { Clock } from "../../base/clock.ts";
import { codeOf } from "../../base/errors.ts";

export interface ProcessWatch {
  readonly name: string;
  /** With this many alive, nobody needs to hear of a new one at once. Infinity where each one matters. */
  readonly enough: number;
}

interface Watched {
  readonly name: string;
  /** The name as the kernel keeps it. */
  readonly comm: string;
  readonly enough: number;
  /** Start times by pid. */
  readonly alive: Map<string, string>;
}

const COMM_BYTES = 15;
const RESCAN_MS = 300_000;
// The name, which may hold anything; the state; and the 22nd field, the start time.
const STAT = /^\d+ \((.*)\) (\S) (?:\S+ ){18}(\d+)/s;
const GONE_OR_HIDDEN = new Set(["ENOENT", "ESRCH", "EACCES", "EPERM"]);

export class ProcessTable {
  private readonly proc: string;
  private watched: Watched[] = [];
  private rescanAt = 0;
  /** Whether the last scan was kept from seeing other users' processes, as by the mount option hidepid. */
  partial = false;

  constructor(
    root: string,
    private readonly clock: Clock,
  ) {
    this.proc = join(root, "proc");
  }

  /** Replaces the list of names. */
  watch(watches: readonly ProcessWatch[]): void {
    const needed = new Map<string, number>();
    for (const { name, enough } of watches) needed.set(name, Math.max(enough, needed.get(name) ?? 0));
    this.watched = [...needed].map(([name, enough]) => {
      return { name, enough, comm: Buffer.from(name).toString("utf8", 0, COMM_BYTES), alive: new Map() };
    });
    this.rescanAt = 0;
  }

  /** How many of each watched name are alive now. Zombies are not. */
  count(): Map<string, number> {
    const counts = new Map<string, number>();
    if (this.watched.length === 0) return counts;
    if (this.clock.monotonic() >= this.rescanAt || !this.watched.every((entry) => this.stands(entry))) this.scan();
    for (const { name, alive } of this.watched) counts.set(name, alive.size);
    return counts;
  }

  private stands({ comm, enough, alive }: Watched): boolean {
    if (alive.size < enough) return false;
    alive.forEach((startTime, pid) => {
      const found = this.inspect(pid);
      if (found?.startTime !== startTime || found.comm !== comm) alive.delete(pid);
    });
    return alive.size >= enough;
  }

  private scan(): void {
    const pids = readdirSync(this.proc).filter((name) => /^\d+$/.test(name));
    for (const { alive } of this.watched) alive.clear();
    for (const pid of pids) {
      const found = this.inspect(pid);
      if (found === undefined) continue;
      for (const { name, comm, alive } of this.watched) {
        if (found.comm === comm && (name === comm || this.mayBeCalled(pid, name, comm)))
          alive.set(pid, found.startTime);
      }
    }
    this.partial = this.proc === "/proc" && this.inspect("1") === undefined;
    this.rescanAt = this.clock.monotonic() + RESCAN_MS;
  }

  /** Undefined for a process that is gone, hidden or a zombie. */
  inspect(pid: string): { comm: string; startTime: string } | undefined {
    const row = STAT.exec(this.readStat(pid));
    if (!row || row[2] === "Z" || row[2] === "X") return undefined;
    return { comm: row[1] ?? "", startTime: row[3] ?? "" };
  }

  /** Tells apart long names that begin alike by the program's file. The command line is not read: that can hang. */
  private mayBeCalled(pid: string, name: string, comm: string): boolean {
    try {
      const program = basename(readlinkSync(`${this.proc}/${pid}/exe`)).replace(/ \(deleted\)$/, "");
      // A script's program is its interpreter, which tells nothing.
      return program === name || !program.startsWith(comm);
    } catch {
      return true;
    }
  }

  private readStat(pid: string): string {
    try {
      return readFileSync(`${this.proc}/${pid}/stat`, "utf8");
    } catch (error) {
      if (GONE_OR_HIDDEN.has(codeOf(error) ?? "")) return "";
      throw error;
    }
  }
}
