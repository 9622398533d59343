// The CPUs that a node should have, and whether they run at speed.

import type * as z from "zod";
import { count, flag, parsedValue, percent } from "../../../base/config-values.ts";
import { InputError } from "../../../base/errors.ts";
import { plural } from "../../../base/text.ts";
import { CLOCKSPEED_EVERY_MS } from "../../../sensors/node/board/clockspeed.ts";
import { Topology } from "../../../sensors/node/board/topology.ts";
import { type CheckControl, type CheckKind, checkKind, critical, ok, unknown } from "../../check-kind.ts";
import type { LatestReadings } from "../../latest-readings.ts";
import { formatPercent } from "../../limits.ts";

// A resting CPU slows down on purpose.
const BUSY_PERCENT = 90;
const COUNTED = [
  ["sockets", "socket"],
  ["cores", "core"],
  ["threads", "thread"],
] as const;

function frequency(): z.ZodType<number> {
  return parsedValue("a frequency such as 2.1GHz or 800MHz", (typed) => {
    const match = /^(\d+(?:\.\d+)?) *([GM])Hz$/i.exec(typed.trim());
    return match ? Number(match[1]) * (match[2]?.toUpperCase() === "G" ? 1e9 : 1e6) : undefined;
  });
}

const megahertz = (hertz: number): string => `${Math.floor(hertz / 1e6)} MHz`;
const onOrOff = (on: boolean): string => (on ? "on" : "off");

export const cpuCheck: CheckKind = checkKind(
  "cpu",
  () => ({
    sockets: count.optional(),
    cores: count.optional(),
    threads: count.optional(),
    hyperthreading: flag.optional(),
    min_clock: frequency().optional(),
    max_throttled: percent.optional(),
  }),
  (wanted) => {
    const { sockets, cores, threads, hyperthreading, min_clock, max_throttled } = wanted;
    const sampled = min_clock !== undefined || max_throttled !== undefined;
    if (!sampled && (sockets ?? cores ?? threads ?? hyperthreading) === undefined) {
      throw new InputError("a cpu check needs sockets, cores, threads, hyperthreading, min_clock or max_throttled");
    }
    return {
      ...(sampled && { sensors: ["cpu", "clockspeed"], warmUp: true, pace: { everyMs: CLOCKSPEED_EVERY_MS } }),
      start({ machine, readings }, control) {
        const judgeSpeed = min_clock === undefined ? undefined : speedJudge(readings, min_clock, control);
        return () => {
          const layout = machine.shared(Topology).read();
          if (layout === undefined) return unknown("neither /sys/devices/system/cpu nor /proc/cpuinfo lists a CPU");
          const faults = COUNTED.filter(([key]) => (wanted[key] ?? layout.counts[key]) !== layout.counts[key]).map(
            ([key, noun]) => `${plural(layout.counts[key], noun)} online (expected ${wanted[key]})`,
          );
          if (hyperthreading === !layout.hyperthreading) {
            faults.push(`hyper-threading is ${onOrOff(layout.hyperthreading)} (expected ${onOrOff(hyperthreading)})`);
          }
          if (faults.length > 0) return critical(faults.join("; "));
          const fault =
            judgeSpeed?.() ?? (max_throttled === undefined ? undefined : judgeHeat(readings, max_throttled));
          if (fault !== undefined) return critical(fault);
          return ok(COUNTED.map(([key, noun]) => plural(layout.counts[key], noun)).join(", "));
        };
      },
    };
  },
);

/** A fault stands while the node rests, or draining the node would clear it. */
function speedJudge(readings: LatestReadings, minimum: number, control: CheckControl): () => string | undefined {
  let fault: string | undefined;
  let slowRuns = 0;
  control.onClear(() => {
    slowRuns = 0;
  });
  return () => {
    const hertz = readings.value("clockspeed", "mean_hertz");
    if ((readings.get("cpu")?.values?.busy_percent ?? 0) >= BUSY_PERCENT) {
      slowRuns = hertz < minimum ? slowRuns + 1 : 0;
      fault = `the CPUs ran at ${megahertz(hertz)} under load (minimum ${megahertz(minimum)})`;
    } else if (slowRuns === 1) {
      // Load and speed are not read at one instant, so a job's start or end can look slow once.
      slowRuns = 0;
    }
    return slowRuns > 0 ? fault : undefined;
  };
}

function judgeHeat(readings: LatestReadings, limit: number): string | undefined {
  const share = readings.value("clockspeed", "throttled_percent");
  if (share <= limit) return undefined;
  return `heat slowed a socket down for ${formatPercent(share, limit)} of the time (limit ${limit}%)`;
}
