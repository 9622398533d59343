// Limits on installed, available and used memory, and on swap.

import { size } from "../../base/config-values.ts";
import { InputError } from "../../base/errors.ts";
import { formatSize } from "../../base/units.ts";
import { type CheckKind, checkKind, critical, ok } from "../check-kind.ts";
import { amount, bytesOf, formatAmount, formatLike } from "../limits.ts";

export const memoryCheck: CheckKind = checkKind(
  "memory",
  () => ({
    min_total: size.optional(),
    min_available: amount.optional(),
    max_used: amount.optional(),
    max_swap_used: amount.optional(),
  }),
  ({ min_total, min_available, max_used, max_swap_used }) => {
    const installed = min_total === undefined ? undefined : ({ kind: "bytes", value: min_total } as const);
    const rules = [
      { limit: installed, bound: "minimum", reading: "total_bytes", of: "total_bytes", label: "total memory" },
      {
        limit: min_available,
        bound: "minimum",
        reading: "available_bytes",
        of: "total_bytes",
        label: "available memory",
      },
      { limit: max_used, bound: "limit", reading: "used_bytes", of: "total_bytes", label: "used memory" },
      { limit: max_swap_used, bound: "limit", reading: "swap_used_bytes", of: "swap_total_bytes", label: "used swap" },
    ].flatMap(({ limit, ...rule }) => (limit === undefined ? [] : [{ ...rule, limit }]));
    if (rules.length === 0) {
      throw new InputError("a memory check needs min_total, min_available, max_used or max_swap_used");
    }
    return {
      sensors: ["memory"],
      start:
        ({ readings }) =>
        () => {
          for (const { limit, bound, reading, of, label } of rules) {
            const bytes = readings.value("memory", reading);
            const total = readings.value("memory", of);
            if (bound === "minimum" ? bytes >= bytesOf(limit, total) : bytes <= bytesOf(limit, total)) continue;
            return critical(`${label} is ${formatLike(limit, bytes, total)} (${bound} ${formatAmount(limit)})`);
          }
          return ok(`${formatSize(readings.value("memory", "available_bytes"))} of memory is available`);
        },
    };
  },
);
