// The `repair` key of the configuration. policy.ts says which of its values holds for a node and a check.

import * as z from "zod";
import { choice, count, duration, listOf, parsedValue, text, whenGiven } from "../base/config-values.ts";
import { parseDuration, parsePercent } from "../base/units.ts";
import { type RepairStep, repairStep } from "../contracts/steps.ts";

/** The id under which a dead node is drained and repaired, as if it were a check's. */
export const HUNG = "hung";

export type Mode = "observe" | "act";

/** `withinMs` makes it a rate; without, it bounds the nodes at one time. */
export type Limit = (
  | { readonly kind: "share"; readonly percent: number }
  | { readonly kind: "count"; readonly nodes: number }
) & { readonly withinMs?: number };

/** What was done longer ago bears on no limit, and is forgotten. */
export const LONGEST_WINDOW_MS = 30 * 86_400_000;

function parseLimit(typed: string): Limit | undefined {
  if (/^\d{1,9}$/.test(typed.trim())) return { kind: "count", nodes: Number(typed) };
  const percent = parsePercent(typed);
  return percent !== undefined && percent <= 100 ? { kind: "share", percent } : undefined;
}

function parseRate(typed: string): Limit | undefined {
  const [, amount = "", period = ""] = /^([^/]+)\/(.+)$/.exec(typed) ?? [];
  const limit = parseLimit(amount);
  const withinMs = parseDuration(period) ?? parseDuration(`1${period}`);
  return limit && withinMs && withinMs <= LONGEST_WINDOW_MS ? { ...limit, withinMs } : undefined;
}

const mode = choice(["observe", "act"]);
const drainLimit = parsedValue("a percentage up to 100%, or a number of nodes", parseLimit);
const rate = () => parsedValue("a number or share of nodes in a time of up to 30d, such as 5/1h or 10%/1h", parseRate);

// A shorter one would match other people's reasons by chance.
const reasonStart = parsedValue(
  'the start of a reason, at least 3 characters, in quotes if it ends in a colon: "NHC:"',
  (typed) => (typed.trim().length >= 3 ? typed.trim() : undefined),
);

function holdAfter() {
  const times = count.refine((value) => value >= 1, "expected 1 or more");
  return z.strictObject({
    relapses: times.optional(),
    reboots: times.optional(),
    within: duration.refine((ms) => ms > 0 && ms <= LONGEST_WINDOW_MS, "expected up to 30d").optional(),
  });
}

/** What the site sets, and a check or a partition may set otherwise. */
function scopeKeys() {
  return {
    mode: mode.optional(),
    max_drained: drainLimit.optional(),
    max_reboots: rate().optional(),
    max_power_cycles: rate().optional(),
    hold_after: holdAfter().optional(),
  };
}
export type Scope = z.output<z.ZodObject<ReturnType<typeof scopeKeys>>>;

function stepsWhere(allowed: (step: RepairStep["step"]) => boolean, otherwise: string): z.ZodType<RepairStep[]> {
  return listOf(repairStep.refine(({ step }) => allowed(step), otherwise));
}

/** The reader of YAML has put the names in lower case. */
function byName<T>(entry: z.ZodType<T>): z.ZodType<ReadonlyMap<string, T>> {
  return z
    .record(z.string(), entry)
    .transform((entries) => new Map(Object.entries(entries).map(([name, value]) => [name.toLowerCase(), value])));
}

function checkScopes() {
  const steps = stepsWhere((step) => step !== "run-command", "run-command belongs in the check's own `repair` list");
  return byName(z.strictObject({ ...scopeKeys(), steps: steps.optional() }));
}

function hung() {
  const reachable = (step: string): boolean => step === "power-cycle" || step === "hold";
  return z.strictObject({
    after: duration.refine((ms) => ms >= 1000, "expected 1s or more").optional(),
    steps: stepsWhere(reachable, "a hung node can only be given power-cycle or hold").optional(),
    jobs: choice(["requeue", "requeue-or-cancel", "cancel", "leave"]).optional(),
    max_requeues: count.optional(),
  });
}

export const repairSettings = z.strictObject({
  mode: mode.prefault("observe"),
  max_drained: drainLimit.prefault("10%"),
  max_reboots: whenGiven(rate),
  max_power_cycles: whenGiven(rate),
  hold_after: whenGiven(holdAfter),
  /** How long a fault stands before its first step, so that a cause which it shares with others can show. */
  settle: duration.optional(),
  hung: whenGiven(hung),
  checks: whenGiven(checkScopes),
  partitions: whenGiven(() => byName(z.strictObject(scopeKeys()))),
  /** Drains whose reason starts with one of these are taken over. */
  adopt_reasons: listOf(reasonStart).prefault([]),
  /** How long NHC may take to come to the same conclusion. */
  disagree_after: duration.prefault("10m"),
  /** The program that sudo lets an unprivileged head run. */
  helper: text.optional(),
});
export type RepairSettings = z.infer<typeof repairSettings>;

export interface HungPolicy {
  readonly afterMs: number;
  readonly steps: readonly RepairStep[];
  readonly jobs: "requeue" | "requeue-or-cancel" | "cancel" | "leave";
  /** A job that has lost a node in so many runs is not requeued again. */
  readonly maxRequeues: number;
}

export function hungPolicy({ hung = {} }: RepairSettings): HungPolicy {
  return {
    afterMs: hung.after ?? 120_000,
    steps: hung.steps ?? [],
    jobs: hung.jobs ?? "requeue",
    maxRequeues: hung.max_requeues ?? 3,
  };
}
