// Limits on the load averages, as they are or for each CPU.

import { decimal, flag } from "../../base/config-values.ts";
import { InputError } from "../../base/errors.ts";
import { plural } from "../../base/text.ts";
import { Topology } from "../../sensors/node/board/topology.ts";
import { type CheckKind, checkKind, critical, ok, unknown, type Verdict } from "../check-kind.ts";
import type { LatestReadings } from "../latest-readings.ts";

export const loadCheck: CheckKind = checkKind(
  "load",
  () => {
    const limit = decimal.refine((value) => value >= 0, "expected 0 or more").optional();
    return { max_one: limit, max_five: limit, max_fifteen: limit, per_cpu: flag.optional(), per_core: flag.optional() };
  },
  ({ max_one, max_five, max_fifteen, per_cpu, per_core }) => {
    if (per_cpu && per_core) throw new InputError("give per_cpu or per_core, not both");
    const limits = [
      { reading: "one", label: "1-minute load", max: max_one },
      { reading: "five", label: "5-minute load", max: max_five },
      { reading: "fifteen", label: "15-minute load", max: max_fifteen },
    ].filter((limit): limit is typeof limit & { max: number } => limit.max !== undefined);
    if (limits.length === 0) throw new InputError("a load check needs max_one, max_five or max_fifteen");
    const judge = (readings: LatestReadings, cores = 1): Verdict => {
      const cpus = per_cpu ? readings.value("cpu", "count") : cores;
      const seen: string[] = [];
      for (const { reading, label, max } of limits) {
        const load = readings.value("load", reading);
        const limit = Math.round(max * cpus * 100) / 100;
        const basis = per_cpu || per_core ? ` for ${plural(cpus, per_cpu ? "CPU" : "core")}` : "";
        if (load > limit) return critical(`${label} is ${load} (limit ${limit}${basis})`);
        seen.push(`${label} is ${load}`);
      }
      return ok(seen.join(", "));
    };
    return {
      sensors: per_cpu ? ["load", "cpu"] : ["load"],
      fromReadings: per_core ? undefined : { groups: ["load"], judge: (readings) => judge(readings) },
      start:
        ({ readings, machine }) =>
        () => {
          const cores = per_core ? machine.shared(Topology).read()?.counts.cores : 1;
          return cores === undefined ? unknown("the number of cores cannot be read") : judge(readings, cores);
        },
    };
  },
);
