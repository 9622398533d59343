// Limits on the load averages, as they are or for each CPU.

import { decimal, flag } from "../../base/config-values.ts";
import { InputError } from "../../base/errors.ts";
import { plural } from "../../base/text.ts";
import { type CheckKind, checkKind, critical, ok } from "../check-kind.ts";

export const loadCheck: CheckKind = checkKind(
  "load",
  () => {
    const limit = decimal.refine((value) => value >= 0, "expected 0 or more").optional();
    return { max_one: limit, max_five: limit, max_fifteen: limit, per_cpu: flag.optional() };
  },
  ({ max_one, max_five, max_fifteen, per_cpu }) => {
    const limits = [
      { reading: "one", label: "1-minute load", max: max_one },
      { reading: "five", label: "5-minute load", max: max_five },
      { reading: "fifteen", label: "15-minute load", max: max_fifteen },
    ].filter((limit): limit is typeof limit & { max: number } => limit.max !== undefined);
    if (limits.length === 0) throw new InputError("a load check needs max_one, max_five or max_fifteen");
    return {
      sensors: per_cpu ? ["load", "cpu"] : ["load"],
      start:
        ({ readings }) =>
        () => {
          const cpus = per_cpu ? readings.value("cpu", "count") : 1;
          const seen: string[] = [];
          for (const { reading, label, max } of limits) {
            const load = readings.value("load", reading);
            const limit = Math.round(max * cpus * 100) / 100;
            const basis = per_cpu ? ` for ${plural(cpus, "CPU")}` : "";
            if (load > limit) return critical(`${label} is ${load} (limit ${limit}${basis})`);
            seen.push(`${label} is ${load}`);
          }
          return ok(seen.join(", "));
        },
    };
  },
);
