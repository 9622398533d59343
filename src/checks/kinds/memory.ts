// Limits on installed, available and used memory, and on swap.

import { size } from "../../base/config-values.ts";
import { InputError } from "../../base/errors.ts";
import { formatSize } from "../../base/units.ts";
import { type CheckKind, checkKind, critical, ok, type Surroundings, type Verdict } from "../check-kind.ts";
import { type Amount, amount, bytesOf, formatAmount, formatLike } from "../limits.ts";

type Measured = Pick<Surroundings, "readings"> & Partial<Pick<Surroundings, "machine">>;
type Measure = (node: Measured) => number;

const total: Measure = ({ readings }) => readings.value("memory", "total_bytes");
const available: Measure = ({ readings }) => readings.value("memory", "available_bytes");
const used: Measure = ({ readings }) => readings.value("memory", "used_bytes");
const swap: Measure = ({ readings }) => readings.value("memory", "swap_total_bytes");
const swapUsed: Measure = ({ readings }) => readings.value("memory", "swap_used_bytes");
const swapFree: Measure = (node) => swap(node) - swapUsed(node);
const both: Measure = (node) => total(node) + swap(node);
const bothFree: Measure = (node) => free(node) + swapFree(node);

function free({ machine }: Measured): number {
  const rows = (machine?.files.read("proc/meminfo") ?? "").matchAll(/^(?:MemFree|Buffers|Cached): +(\d+)/gm);
  return [...rows].reduce((sum, [, kibibytes]) => sum + Number(kibibytes) * 1024, 0);
}

/** A percentage is a share of `of`. Where both are the same measure, the limit is on what is installed. */
const RULES = [
  { key: "min_total", label: "total memory", measure: total, of: total },
  { key: "max_total", label: "total memory", measure: total, of: total },
  { key: "min_swap", label: "swap space", measure: swap, of: swap },
  { key: "max_swap", label: "swap space", measure: swap, of: swap },
  { key: "min_total_with_swap", label: "memory with swap", measure: both, of: both },
  { key: "max_total_with_swap", label: "memory with swap", measure: both, of: both },
  { key: "min_available", label: "available memory", measure: available, of: total },
  { key: "max_used", label: "used memory", measure: used, of: total },
  { key: "max_swap_used", label: "used swap", measure: swapUsed, of: swap },
  { key: "min_free", label: "free and cached memory", measure: free, of: total },
  { key: "min_swap_free", label: "free swap", measure: swapFree, of: swap },
  { key: "min_free_with_swap", label: "free memory with swap", measure: bothFree, of: both },
] as const;

export const memoryCheck: CheckKind = checkKind(
  "memory",
  () => {
    const installed = size.transform((value): Amount => ({ kind: "bytes", value })).optional();
    const limit = amount.optional();
    return {
      min_total: installed,
      max_total: installed,
      min_swap: installed,
      max_swap: installed,
      min_total_with_swap: installed,
      max_total_with_swap: installed,
      tolerance: limit,
      min_available: limit,
      max_used: limit,
      max_swap_used: limit,
      min_free: limit,
      min_swap_free: limit,
      min_free_with_swap: limit,
    };
  },
  (fields) => {
    const rules = RULES.flatMap((rule) => {
      const limit = fields[rule.key];
      const tolerance = rule.measure === rule.of ? fields.tolerance : undefined;
      return limit === undefined ? [] : [{ ...rule, limit, tolerance, isMinimum: rule.key.startsWith("min") }];
    });
    if (rules.length === 0) {
      throw new InputError("a memory check needs min_total, min_available, max_used or another limit");
    }
    const judge = (node: Measured): Verdict => {
      for (const { limit, tolerance, isMinimum, measure, of, label } of rules) {
        const bytes = measure(node);
        const whole = of(node);
        const shortfall = (bytesOf(limit, whole) - bytes) * (isMinimum ? 1 : -1);
        if (shortfall <= (tolerance ? bytesOf(tolerance, whole) : 0)) continue;
        const bound = `${isMinimum ? "minimum" : "limit"} ${formatAmount(limit)}`;
        const leeway = tolerance ? `, give or take ${formatAmount(tolerance)}` : "";
        return critical(`${label} is ${formatLike(limit, bytes, whole)} (${bound}${leeway})`);
      }
      return ok(`${formatSize(available(node))} of memory is available`);
    };
    const needsMachine = rules.some(({ measure }) => measure === free || measure === bothFree);
    return {
      sensors: ["memory"],
      fromReadings: needsMachine ? undefined : { groups: ["memory"], judge: (readings) => judge({ readings }) },
      start: (node) => () => judge(node),
    };
  },
);
