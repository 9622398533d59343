// How many CPUs are online, and how they spent their time, from /proc/stat.

import type { Machine } from "./machine.ts";
import { type NodeSensor, put, type Values } from "./node-sensor.ts";
import { growth, rateSensor } from "./rates.ts";

// user, nice, system, idle, iowait, irq, softirq, steal. Guests' time is already part of user and nice.
const TOTALS = /^cpu +(\d+) (\d+) (\d+) (\d+) (\d+) (\d+) (\d+) (\d+)/;

interface Ticks {
  readonly count: number;
  readonly user: number;
  readonly system: number;
  readonly idle: number;
  readonly iowait: number;
  readonly steal: number;
}

export function cpuSensor({ files, clock }: Machine): NodeSensor {
  const read = (): Ticks | undefined => {
    const text = files.read("proc/stat");
    const row = text === undefined ? null : TOTALS.exec(text);
    if (!row) return undefined;
    return {
      count: row.input.match(/\ncpu\d/g)?.length ?? 1,
      user: Number(row[1]) + Number(row[2]),
      system: Number(row[3]) + Number(row[6]) + Number(row[7]),
      idle: Number(row[4]),
      iowait: Number(row[5]),
      steal: Number(row[8]),
    };
  };
  return rateSensor("cpu", clock, read, (now, before) => ({ values: shares(now, before) }));
}

function shares(now: Ticks, before: Ticks | undefined): Values {
  const values: Values = { count: now.count };
  if (before === undefined || before.count !== now.count) return values;
  const user = growth(now.user, before.user);
  const system = growth(now.system, before.system);
  const steal = growth(now.steal, before.steal);
  // The kernel moves ticks between idle and iowait, so only their sum never falls.
  const resting = growth(now.idle + now.iowait, before.idle + before.iowait);
  const iowait = Math.min(Math.max(now.iowait - before.iowait, 0), resting);
  const percent = 100 / (user + system + steal + resting);
  put(values, "busy_percent", (user + system + steal) * percent);
  put(values, "user_percent", user * percent);
  put(values, "system_percent", system * percent);
  put(values, "iowait_percent", iowait * percent);
  put(values, "steal_percent", steal * percent);
  return values;
}
