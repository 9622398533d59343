// The key `probes.sweep` of the configuration. Durations are in milliseconds.

import * as z from "zod";
import {
  choice,
  count,
  decimal,
  duration,
  hostlist,
  listOf,
  parsedValue,
  percent,
  text,
} from "../../base/config-values.ts";
import { parseRate } from "../../base/units.ts";
import { MPI_FLAVOURS } from "../../contracts/mpi-flavours.ts";

export function sweepSchema() {
  const period = duration.refine((ms) => ms >= 1000 && ms <= 365 * 86_400_000, "expected from 1s to 365d");
  const option = text.refine(
    (word) => /^--(account|qos|constraint|comment|wckey|nice|network|gres|gpus-per-node)=/.test(word),
    "expected --account=, --qos=, --constraint=, --comment=, --wckey=, --nice=, --network=, --gres= or --gpus-per-node=",
  );
  return z.strictObject({
    every: period.optional(),
    nodes: hostlist.optional(),
    partitions: listOf(text).prefault([]),
    flavour: choice(MPI_FLAVOURS).optional(),
    timeout: duration.refine((ms) => ms >= 1000 && ms <= 3_600_000, "expected from 1s to 1h").prefault("2m"),
    retest: period.prefault("1h"),
    at_once: count.refine((nodes) => nodes >= 2 && nodes <= 10_000, "expected from 2 to 10000").prefault(512),
    tolerance: percent.prefault("50%"),
    latency_factor: decimal.refine((factor) => factor > 1, "expected more than 1").prefault(4),
    min_bandwidth: parsedValue("a rate such as 10Gbit/s or 1GB/s", parseRate).optional(),
    max_latency_us: decimal.refine((limit) => limit > 0, "expected more than 0").optional(),
    options: listOf(option).prefault([]),
    command: listOf(text)
      .refine(([program = ""]) => /^\S+$/.test(program), "expected a program, such as [/opt/drover/bin/drover]")
      .optional(),
  });
}

export type SweepSettings = z.output<ReturnType<typeof sweepSchema>>;
