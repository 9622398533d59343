// Reads each source at its own pace, and gives one finding for each: whether it can be read and hears anybody.

import type { Clock } from "../../../base/clock.ts";
import { messageOf } from "../../../base/errors.ts";
import { oneLine, plural } from "../../../base/text.ts";
import { FINDINGS } from "../../../contracts/findings.ts";
import type { CheckResult } from "../../../contracts/health.ts";
import type { ObservedTotals } from "../../../contracts/observed.ts";
import type { PluginContext, Sensor } from "../../../plugins/plugin.ts";
import type { Source, SourceNews } from "./source-report.ts";
import { LOST_AFTER_MISSES, type SourcedNodes } from "./sourced-nodes.ts";

export interface SourcesOptions {
  readonly nodes: SourcedNodes;
  /** The last good ones, by the name of their source. They outlast a reload. */
  readonly totals: Map<string, readonly ObservedTotals[]>;
  readonly intervalMs: number;
  readonly clock: Clock;
  /** The configuration that these sources come from is in force. */
  readonly started: () => void;
  /** Called each round. False while it is too early to read. */
  readonly beginRound: () => boolean;
}

// Longer than a reading is likely to take.
const VALID_BEYOND_MS = 120_000;

export function sourcesSensor(sources: readonly Source[], options: SourcesOptions): Sensor {
  const { nodes, totals, intervalMs, clock } = options;
  const closing = new AbortController();
  const dueAt = new Map<Source, number>();
  const failures = new Map<Source, number>();

  const missTotals = (source: Source): void => {
    const count = (failures.get(source) ?? 0) + 1;
    failures.set(source, count);
    const stale = totals.get(source.name)?.map((last) => ({ ...last, stale: true }));
    if (stale && count >= LOST_AFTER_MISSES) totals.set(source.name, stale);
  };

  const poll = async (source: Source, context: PluginContext): Promise<void> => {
    // Half a round of slack, or a timer that fires a moment early would skip a whole round.
    const nextAt = clock.monotonic() + source.everyMs - intervalMs / 2;
    dueAt.set(source, Number.POSITIVE_INFINITY);
    let verdict: Omit<CheckResult, "id">;
    try {
      const news = await source.read(closing.signal);
      if (closing.signal.aborted) return;
      nodes.take(source, news.nodes);
      totals.set(source.name, news.totals);
      failures.delete(source);
      verdict = verdictOf(news);
    } catch (error) {
      if (closing.signal.aborted) return;
      nodes.takeFailure(source, oneLine(messageOf(error)));
      missTotals(source);
      verdict = { status: "unknown", message: `cannot be read: ${messageOf(error)}` };
    }
    dueAt.set(source, nextAt);
    context.publish(FINDINGS, {
      results: [
        { id: source.name, status: verdict.status, message: oneLine(`${source.description} ${verdict.message}`) },
      ],
      validMs: 3 * Math.max(source.everyMs, intervalMs) + VALID_BEYOND_MS,
    });
  };

  return {
    kind: "sensor",
    name: "sources",
    produces: [FINDINGS],
    start() {
      for (const name of totals.keys()) {
        if (!sources.some((source) => source.name === name)) totals.delete(name);
      }
      nodes.sweep(sources);
      options.started();
    },
    // It waits for none, so that a slow source does not hold up the others.
    sample(context) {
      nodes.sweep(sources);
      if (!options.beginRound()) return;
      for (const source of sources) {
        if ((dueAt.get(source) ?? 0) <= clock.monotonic()) void poll(source, context);
      }
    },
    close: () => closing.abort(),
  };
}

function verdictOf({ nodes, totals }: SourceNews): Omit<CheckResult, "id"> {
  const losses = [...nodes].flatMap(([node, { lost }]) => (lost === undefined ? [] : `${node}: ${lost}`));
  const hosts = plural(nodes.size, "host");
  if (losses.length > 0 && losses.length === nodes.size) {
    return { status: "unknown", message: `hears none of its ${hosts}; ${losses[0]}` };
  }
  const fresh = totals.filter(({ stale }) => !stale).length;
  const parts = plural(totals.length, "cluster or grid", "clusters or grids");
  if (nodes.size === 0 && fresh === 0 && totals.length > 0) {
    return { status: "unknown", message: `has only stale totals, of ${parts}` };
  }
  const ofThem = fresh < totals.length ? ` (${totals.length - fresh} stale)` : "";
  const summed = totals.length === 0 ? "" : `, and has totals of ${parts}${ofThem}`;
  return { status: "ok", message: `hears ${nodes.size - losses.length} of ${hosts}${summed}` };
}
