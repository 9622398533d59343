// The `probes` key of the configuration. Durations are in milliseconds.

import * as z from "zod";
import { count, duration, flag, parsedValue, text, whenGiven } from "../base/config-values.ts";
import { parseDuration } from "../base/units.ts";
import { registryKeys } from "./registry/settings.ts";
import { sweepSchema } from "./sweep/settings.ts";

const SHORTEST_MS = 100;
const LONGEST_MS = 30 * 86_400_000;
const OFF = /^(never|off|no|false)$/i;

const isSane = (ms: number): boolean => ms >= SHORTEST_MS && ms <= LONGEST_MS;

/** A single word stands for the value of `every`, which is Infinity for a probe that is off. */
function timing(usual: { every: string; retry: string; timeout: string }) {
  const span = duration.refine(isSane, "expected from 100ms to 30d");
  const period = parsedValue("a duration from 100ms to 30d, or off", (typed) => {
    if (OFF.test(typed.trim())) return Number.POSITIVE_INFINITY;
    const ms = parseDuration(typed) ?? 0;
    return isSane(ms) ? ms : undefined;
  });
  const keys = z.strictObject({
    every: period.prefault(usual.every),
    retry: span.prefault(usual.retry),
    timeout: span.prefault(usual.timeout),
  });
  const expand = (typed: unknown): unknown => {
    if (typed === null || flag.safeParse(typed).data === true) return {};
    return typeof typed === "object" ? typed : { every: typed };
  };
  return z.preprocess(expand, keys).prefault({});
}

export function probeSchema() {
  const atOnce = (usual: number) => count.refine((n) => n >= 1 && n <= 1000, "expected from 1 to 1000").prefault(usual);
  return z.strictObject({
    ...registryKeys(),
    env: timing({ every: "1h", retry: "15m", timeout: "120s" }),
    simple: timing({ every: "6h", retry: "30m", timeout: "6h" }),
    complex: timing({ every: "1d", retry: "2h", timeout: "1d" }),
    account: parsedValue("the name of an account", (typed) =>
      /^\w[\w.@-]{0,63}$/.test(typed) ? typed : undefined,
    ).optional(),
    vo: parsedValue("a VO's name, such as ops", (typed) =>
      /^[\w.-]{1,100}$/.test(typed) ? typed : undefined,
    ).optional(),
    mpi_start: parsedValue("true, false or an absolute path", (typed) =>
      typed.startsWith("/") ? typed : flag.safeParse(typed).data,
    ).optional(),
    attributes: text.optional(),
    max_reads: atOnce(16),
    max_jobs: atOnce(100),
    sweep: sweepSchema().prefault({}),
    keep: duration.refine((ms) => ms >= 86_400_000, "expected at least 1d").prefault("400d"),
  });
}

export type ProbeSettings = z.output<ReturnType<typeof probeSchema>>;
export type ProbeTiming = ProbeSettings["env"];

let defaults: ProbeSettings | undefined;

/** They name no service, so nothing is probed. */
export function defaultProbeSettings(): ProbeSettings {
  defaults ??= probeSchema().parse({});
  return defaults;
}

export const PROBE_KEYS = { probes: whenGiven(probeSchema) };
