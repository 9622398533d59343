// The keys `heat` and `power`.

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
  whenGiven,
} from "../../base/config-values.ts";

const DAY_MS = 86_400_000;

function period(): z.ZodType<number> {
  return duration.refine((ms) => ms >= 100 && ms <= DAY_MS, "expected from 100ms to 24h");
}

function sensorSchema() {
  // Unconnected channels read alike, and hot, on every node of a kind. A pattern would take them in.
  const name = parsedValue('the whole name of one sensor, without *, such as "Inlet Temp"', (typed) =>
    typed.trim() === "" || typed.includes("*") ? undefined : typed.trim(),
  );
  const celsius = decimal.refine((degrees) => degrees >= 20 && degrees <= 126, "expected from 20 to 126 (degrees C)");
  return z
    .strictObject({ name, max_celsius: celsius, plausible_celsius: celsius.optional(), nodes: hostlist.optional() })
    .refine((sensor) => (sensor.plausible_celsius ?? Number.POSITIVE_INFINITY) > sensor.max_celsius, {
      path: ["plausible_celsius"],
      message: "expected more than max_celsius, or no reading could be too hot",
    });
}

function heatSchema() {
  return z.strictObject({
    mode: choice(["off", "observe", "act"]).default("observe"),
    sensors: listOf(sensorSchema()).refine((sensors) => sensors.length > 0, "name at least one sensor"),
    nodes: hostlist.optional(),
    quorum: percent.refine((share) => share > 0, "expected more than 0%").default(60),
    fresh: period().default(180_000),
    for: period().default(180_000),
    shutdown_after: period().default(300_000),
    jobs: choice(["requeue", "cancel"]).default("requeue"),
  });
}
export type HeatSettings = z.output<ReturnType<typeof heatSchema>>;

export function powerSchema() {
  const order = listOf(hostlist).superRefine((groups, context) => {
    for (const [index, group] of groups.entries()) {
      const twice = [...group].find((node) => groups.slice(0, index).some((earlier) => earlier.has(node)));
      if (twice === undefined) continue;
      context.addIssue({ code: "custom", path: [index], message: `${twice} is already in an earlier group` });
    }
  });
  return z.strictObject({
    /** They go off after all other nodes, a group at a time, and come on in reverse. */
    order: order.default([]),
    keep_on: hostlist.optional(),
    shutdown_deadline: period().default(180_000),
    boot_batch: count.refine((nodes) => nodes >= 1, "expected 1 or more").default(10),
    boot_every: period().default(10_000),
    boot_deadline: period().default(900_000),
  });
}
export type PowerSettings = z.output<ReturnType<typeof powerSchema>>;

export const POWER_KEYS = { heat: whenGiven(heatSchema), power: whenGiven(powerSchema) };
