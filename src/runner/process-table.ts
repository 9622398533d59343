// The living processes of this machine: from /proc, or from `ps` where there is none.

import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import type { Environment } from "./job-environment.ts";

export interface ProcessEntry {
  readonly pid: number;
  readonly parent: number;
  readonly group: number;
  /** With the id, it tells a process from a later one that has the same id. */
  readonly started: string;
}

const START_TIME_FIELD = 19;
const THREADS_FIELD = 17;

export function listProcesses(): ProcessEntry[] {
  return existsSync("/proc/self/stat") ? listFromProc() : listFromPs();
}

function listFromProc(): ProcessEntry[] {
  const pids = readdirSync("/proc").filter((name) => /^\d+$/.test(name));
  return pids.flatMap((pid) => {
    const stat = readOrEmpty(`/proc/${pid}/stat`);
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    const [state, parent, group] = fields;
    const started = fields[START_TIME_FIELD];
    // A process whose first thread has ended looks like a zombie while the others run.
    if (started === undefined || (state === "Z" && Number(fields[THREADS_FIELD]) <= 1)) return [];
    return [{ pid: Number(pid), parent: Number(parent), group: Number(group), started }];
  });
}

export function listFromPs(): ProcessEntry[] {
  const columns = ["pid=", "ppid=", "pgid=", "stat=", "lstart="].flatMap((column) => ["-o", column]);
  const ps = spawnSync("/bin/ps", ["-A", ...columns], { encoding: "latin1", maxBuffer: 64 << 20 });
  return (ps.stdout ?? "").split("\n").flatMap((line) => {
    const [pid, parent, group, state, ...started] = line.trim().split(/\s+/);
    if (state === undefined || state.startsWith("Z") || Number(pid) === ps.pid) return [];
    return [{ pid: Number(pid), parent: Number(parent), group: Number(group), started: started.join(" ") }];
  });
}

/** As it was when the process started. Empty for another user's, and where there is no /proc. */
export function environmentOf(pid: number): Environment {
  const settings = readOrEmpty(`/proc/${pid}/environ`).split("\0");
  return Object.fromEntries(settings.map((text) => [text.split("=", 1)[0], text.slice(text.indexOf("=") + 1)]));
}

/** Whether all its threads have given up their memory. Never, where there is no /proc. */
export function isExiting(pid: number): boolean {
  try {
    return readdirSync(`/proc/${pid}/task`).every(
      (thread) => readOrEmpty(`/proc/${pid}/task/${thread}/cmdline`) === "",
    );
  } catch {
    return existsSync("/proc/self");
  }
}

function readOrEmpty(path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}
