// The `topology` and `incidents` keys of the configuration.

import * as z from "zod";
import { count, duration, flag, hostlist, listOf, parsedValue, percent, whenGiven } from "../../base/config-values.ts";

export interface Threshold {
  /** Percent of the nodes that have the thing in common. */
  readonly share: number;
  readonly min_nodes: number;
  /** So many are enough, however small their share. */
  readonly enough_nodes?: number;
}

const MAX_PLACES = 10_000;

function threshold(share: string, least: number, enough?: number) {
  const nodes = count.refine((value) => value >= 2, "expected 2 or more, since one node shares nothing");
  return z
    .strictObject({
      share: percent.prefault(share),
      min_nodes: nodes.prefault(least),
      enough_nodes: enough === undefined ? nodes.optional() : nodes.prefault(enough),
    })
    .prefault({});
}

function nameOf(what: string): z.ZodType<string> {
  return parsedValue(`the name of a ${what}, of letters, digits, _ . : and -`, (typed) =>
    /^\w[\w.:-]{0,63}$/.test(typed.trim()) ? typed.trim() : undefined,
  );
}

export function incidentsSchema() {
  return z.strictObject({
    enabled: flag.prefault(true),
    within: duration.refine((ms) => ms >= 1000, "expected 1s or more").prefault("10m"),
    gather: duration.optional(),
    recovery: duration.optional(),
    filesystem: threshold("25%", 2, 10),
    rack: threshold("50%", 2),
    switch: threshold("50%", 2),
    check: threshold("30%", 3, 50),
    silence: threshold("30%", 3, 50),
    pause_partitions: listOf(nameOf("partition")).prefault([]),
    pause_share: percent.prefault("50%"),
  });
}
type Typed = z.output<ReturnType<typeof incidentsSchema>>;

/** Durations are in milliseconds. */
export type IncidentSettings = Typed & { readonly gather: number; readonly recovery: number };

const GATHER_ROUNDS = 12;
const RECOVERY_ROUNDS = 30;

export function withRounds(typed: Typed, intervalMs: number): IncidentSettings {
  const { gather = GATHER_ROUNDS * intervalMs, recovery = RECOVERY_ROUNDS * intervalMs } = typed;
  return { ...typed, gather, recovery };
}

function places(what: string) {
  return z
    .record(z.string(), hostlist)
    .superRefine((entries, context) => {
      const names = Object.keys(entries);
      if (names.length > MAX_PLACES) context.addIssue(`more than the limit of ${MAX_PLACES}`);
      const name = nameOf(what);
      for (const key of names) {
        const message = name.safeParse(key).error?.issues[0]?.message;
        if (message !== undefined) context.addIssue({ code: "custom", path: [key], message });
      }
    })
    .prefault({});
}

function topologySchema() {
  return z.strictObject({ racks: places("rack"), switches: places("switch"), from_batch: flag.prefault(true) });
}
export type TopologySettings = z.output<ReturnType<typeof topologySchema>>;

export const INCIDENT_KEYS = { topology: whenGiven(topologySchema), incidents: whenGiven(incidentsSchema) };
