// The `repair` key of the configuration.

import * as z from "zod";
import { choice, duration, listOf, parsedValue, text } from "../base/config-values.ts";
import { parsePercent } from "../base/units.ts";

export type DrainLimit =
  { readonly kind: "share"; readonly percent: number } | { readonly kind: "count"; readonly nodes: number };

const drainLimit = parsedValue("a percentage up to 100%, or a number of nodes", (typed): DrainLimit | undefined => {
  if (/^\d{1,9}$/.test(typed.trim())) return { kind: "count", nodes: Number(typed) };
  const percent = parsePercent(typed);
  return percent !== undefined && percent <= 100 ? { kind: "share", percent } : undefined;
});

// A shorter one would match other people's reasons by chance.
const reasonStart = parsedValue(
  'the start of a reason, at least 3 characters, in quotes if it ends in a colon: "NHC:"',
  (typed) => (typed.trim().length >= 3 ? typed.trim() : undefined),
);

export const repairSettings = z.strictObject({
  mode: choice(["observe", "act"]).prefault("observe"),
  max_drained: drainLimit.prefault("10%"),
  /** Drains whose reason starts with one of these are taken over. */
  adopt_reasons: listOf(reasonStart).prefault([]),
  /** How long NHC may take to come to the same conclusion. */
  disagree_after: duration.prefault("10m"),
  /** The program that sudo lets an unprivileged head run. */
  helper: text.optional(),
});
export type RepairSettings = z.infer<typeof repairSettings>;
