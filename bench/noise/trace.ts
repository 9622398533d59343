// Records the kernel's scheduler with perf, so that agents are timed from outside.

import { join } from "node:path";
import { outputOf } from "../support/processes.ts";
import type { Agent } from "./site.ts";
import { type WakeUp, wakeUpsIn } from "./wake-ups.ts";

const EVENTS = "sched:sched_waking,sched:sched_switch,sched:sched_process_fork";

export interface Trace {
  /** When it began, in wall-clock milliseconds. */
  readonly from: number;
  /** For each agent, with its threads and descendants. */
  readonly wakeUps: readonly (readonly WakeUp[])[];
}

export async function traceAgents(dir: string, agents: readonly Agent[], ms: number): Promise<Trace> {
  const file = join(dir, "perf.data");
  const threads = agents.map((agent) => agent.process.threads());
  const record = ["record", "--quiet", "--all-cpus", "--no-buildid", "--clockid=monotonic", "--event", EVENTS];
  const sleeper = ["sh", "-c", 'date +%s%3N; sleep "$0"', `${ms / 1000}`];
  const from = Number(await outputOf({ argv: ["perf", ...record, "--output", file, "--", ...sleeper] }));
  const text = await outputOf({ argv: ["perf", "script", "--input", file, "--fields", "trace:time,event,trace"] });
  const lines = text.split("\n");
  const bootedAt = wallClockAtBoot();
  return { from, wakeUps: threads.map((ids) => wakeUpsIn(lines, ids, bootedAt)) };
}

/** `Date.now` has whole milliseconds, so it is read as it turns over. A reading that was interrupted is too low. */
function wallClockAtBoot(): number {
  const readings = Array.from({ length: 10 }, () => {
    const turn = Date.now() + 1;
    while (Date.now() < turn);
    return turn - Number(process.hrtime.bigint()) / 1e6;
  });
  return Math.max(...readings);
}
