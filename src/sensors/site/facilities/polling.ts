// A sensor over several sources of one kind. It asks each at its own pace, and publishes findings and readings.

import { type Clock, withDeadline } from "../../../base/clock.ts";
import { messageOf } from "../../../base/errors.ts";
import { oneLine } from "../../../base/text.ts";
import { subtype } from "../../../contracts/envelope.ts";
import { FINDINGS } from "../../../contracts/findings.ts";
import type { CheckResult } from "../../../contracts/health.ts";
import { METRIC } from "../../../contracts/readings.ts";
import type { PluginContext, Sensor } from "../../../plugins/plugin.ts";

export type Values = Record<string, number>;

export interface Observation {
  readonly results: readonly CheckResult[];
  readonly instances?: Readonly<Record<string, Values>>;
}

export interface Source {
  readonly everyMs: number;
  /** Rejects if the source cannot be read. */
  observe(): Promise<Observation>;
  /** The findings that are unknown then. */
  ids(): readonly string[];
}

const DEADLINE_MS = 120_000;

/** Readings form the metric group `name`. Each message holds all sources, since it replaces the last. */
export function pollingSensor(name: string, sources: readonly Source[], intervalMs: number, clock: Clock): Sensor {
  const metric = subtype(METRIC, name);
  const latest = new Map<Source, { readonly at: number; readonly instances: Observation["instances"] }>();

  const poll = async (source: Source, context: PluginContext): Promise<void> => {
    const at = clock.monotonic();
    const { results, instances } = await withDeadline(clock, DEADLINE_MS, source.observe()).catch(
      (error: unknown): Observation => ({
        results: source.ids().map((id) => ({ id, status: "unknown", message: messageOf(error) })),
      }),
    );
    latest.set(source, { at, instances });
    context.publish(FINDINGS, {
      results: results.map((result) => ({ ...result, message: oneLine(result.message) })),
      validMs: 3 * Math.max(source.everyMs, intervalMs) + DEADLINE_MS,
    });
  };
  // Half a round of slack, or a timer that fires a moment early would skip a whole round.
  const isDue = (source: Source): boolean =>
    clock.monotonic() - (latest.get(source)?.at ?? Number.NEGATIVE_INFINITY) >= source.everyMs - intervalMs / 2;

  return {
    kind: "sensor",
    name,
    produces: [FINDINGS, metric],
    deadlineMs: 2 * DEADLINE_MS,
    async sample(context) {
      const due = sources.filter(isDue);
      if (due.length === 0) return;
      await Promise.all(due.map((source) => poll(source, context)));
      const entries = [...latest.values()].flatMap(({ instances = {} }) => Object.entries(instances));
      context.publish(metric, { instances: Object.fromEntries(entries) });
    },
  };
}
