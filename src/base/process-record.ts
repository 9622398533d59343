// A file that names one process by its id and start time, so that a recycled id is never mistaken for it.

import { spawnSync } from "node:child_process";
import { existsSync, linkSync, readFileSync, rmSync } from "node:fs";
import { codeOf } from "./errors.ts";
import { readFileIfPresent, writeFileAtomic } from "./files.ts";

const START_TIME_FIELD = 19;

function fingerprint(pid: number): string | undefined {
  return existsSync("/proc/self/stat") ? fingerprintFromProc(pid) : fingerprintFromPs(pid);
}

/** For macOS. It is exact to a second. */
export function fingerprintFromPs(pid: number): string | undefined {
  const env = { PATH: "/bin:/usr/bin", LC_ALL: "C", TZ: "UTC" };
  const { stdout } = spawnSync("ps", ["-o", "state=", "-o", "lstart=", "-p", String(pid)], { env, encoding: "utf8" });
  const [state = "", ...started] = (stdout ?? "").trim().split(/\s+/);
  return started.length === 0 || state.startsWith("Z") ? undefined : `${pid} ${started.join(" ")}\n`;
}

function fingerprintFromProc(pid: number): string | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "latin1");
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    const boot = readFileSync("/proc/sys/kernel/random/boot_id", "latin1").trim();
    return fields[0] === "Z" ? undefined : `${pid} ${fields[START_TIME_FIELD]} ${boot}\n`;
  } catch {
    return undefined;
  }
}

export function recordProcess(path: string, pid: number): void {
  writeFileAtomic(path, fingerprint(pid) ?? "", 0o644);
}

/** The id of the recorded process, if it still runs. */
export function recordedProcess(path: string): number | undefined {
  const record = readFileIfPresent(path);
  const pid = Number.parseInt(record ?? "", 10);
  return pid > 0 && fingerprint(pid) === record ? pid : undefined;
}

export function forgetProcess(path: string): void {
  rmSync(path, { force: true });
}

/** Makes the file name this process, unless it names another that still runs. Gives that one's id. */
export function claimForThisProcess(path: string): number | undefined {
  const claim = `${path}.${process.pid}`;
  recordProcess(claim, process.pid);
  try {
    for (;;) {
      try {
        linkSync(claim, path);
        return undefined;
      } catch (error) {
        if (codeOf(error) !== "EEXIST") throw error;
      }
      const holder = recordedProcess(path);
      if (holder !== undefined) return holder;
      forgetProcess(path);
    }
  } finally {
    forgetProcess(claim);
  }
}
