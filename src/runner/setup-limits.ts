// Gives the runner, and so the job's programs, the limits that `ulimit` has set in the setup's shell.

import { runCommand } from "../base/command.ts";
import { readFileIfPresent } from "../base/files.ts";

/** prlimit's names. The runner could not live under a job's limit on memory, time or the size of files. */
const CARRIED: ReadonlyMap<string, string> = new Map([
  ["stack size", "stack"],
  ["core file size", "core"],
  ["locked memory", "memlock"],
  ["open files", "nofile"],
  ["processes", "nproc"],
]);
const DEADLINE_MS = 30_000;

/** `limits` is as /proc/PID/limits has them. Gives a warning for each that the job does not get. */
export async function adoptLimits(limits: string): Promise<string[]> {
  const own = softLimits(readFileIfPresent("/proc/self/limits") ?? "");
  const warnings: string[] = [];
  for (const [name, value] of softLimits(limits)) {
    if (own.get(name) === value) continue;
    const cause = await adopt(CARRIED.get(name), value);
    if (cause !== undefined) warnings.push(`the job does not get the setup's limit on ${name}: ${cause}`);
  }
  return warnings;
}

async function adopt(option: string | undefined, value: string): Promise<string | undefined> {
  if (option === undefined) return "set it in the job's own script";
  const argv = ["prlimit", `--pid=${process.pid}`, `--${option}=${value}:`];
  const result = await runCommand(argv, { timeoutMs: DEADLINE_MS });
  return result.kind === "exited" && result.status === 0 ? undefined : "prlimit is missing or has failed";
}

function softLimits(table: string): Map<string, string> {
  return new Map(
    Array.from(table.matchAll(/^Max (.+?) +(\d+|unlimited) /gm), ([, name = "", soft = ""]) => [name, soft]),
  );
}
