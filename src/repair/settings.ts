// The `repair` key of the configuration.

import * as z from "zod";
import { choice, parsedValue, text } from "../base/config-values.ts";
import { parsePercent } from "../base/units.ts";

export type DrainLimit =
  { readonly kind: "share"; readonly percent: number } | { readonly kind: "count"; readonly nodes: number };

const drainLimit = parsedValue("a percentage up to 100%, or a number of nodes", (typed): DrainLimit | undefined => {
  if (/^\d{1,9}$/.test(typed.trim())) return { kind: "count", nodes: Number(typed) };
  const percent = parsePercent(typed);
  return percent !== undefined && percent <= 100 ? { kind: "share", percent } : undefined;
});

export const repairSettings = z.strictObject({
  mode: choice(["observe", "act"]).prefault("observe"),
  max_drained: drainLimit.prefault("10%"),
  /** The program that sudo lets an unprivileged head run. */
  helper: text.optional(),
});
export type RepairSettings = z.infer<typeof repairSettings>;
