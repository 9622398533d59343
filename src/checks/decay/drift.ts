// At the end of each window: does a node stand out from its like peers, or a whole group from its own past?

import type { Clock } from "../../base/clock.ts";
import { carries, type Envelope, HEAD } from "../../contracts/envelope.ts";
import { FINDINGS } from "../../contracts/findings.ts";
import { METRIC } from "../../contracts/readings.ts";
import type { Analyzer, PluginContext } from "../../plugins/plugin.ts";
import type { Baselines } from "./baselines.ts";
import { type Comparison, compare, resultsOf, spreadOf } from "./comparison.ts";
import type { DecaySettings } from "./settings.ts";
import { SIGNALS } from "./signals.ts";
import { type Mean, Window } from "./window.ts";

export interface DriftOptions {
  readonly settings: () => DecaySettings;
  /** The name of the node's like peers by their hardware; undefined while that is not known. */
  readonly likenessOf: (node: string) => string | undefined;
  readonly baselines: Baselines;
  readonly clock: Clock;
}

/** A group's nodes with their means, by label. */
type Cohorts = Map<string, (Mean & { readonly node: string })[]>;

const LEAST_PERIODS = 3;
// A node may go a long while without the load at which it stood out.
const VALID_WINDOWS = 24;
const PACE = { failAfter: 2, clearAfter: 2 };

export class DriftAnalyzer implements Analyzer {
  readonly kind = "analyzer";
  readonly name = "drift";
  readonly consumes = ["cpu", ...SIGNALS.map(({ group }) => group)].map((group) => `${METRIC.name}.${group}`);
  readonly produces = [FINDINGS];
  private readonly window = new Window();
  private openedAt: number;

  constructor(private readonly options: DriftOptions) {
    this.openedAt = options.clock.monotonic();
  }

  consume(envelope: Envelope): void {
    if (!carries(envelope, METRIC) || envelope.replayed) return;
    const node = envelope.sender === HEAD ? envelope.payload.node : envelope.sender;
    if (node !== undefined) this.window.add(node, envelope.type.slice(METRIC.name.length + 1), envelope.payload);
  }

  async conclude(context: PluginContext): Promise<void> {
    const { clock } = this.options;
    const settings = this.options.settings();
    if (clock.monotonic() - this.openedAt < settings.window) return;
    this.openedAt = clock.monotonic();
    const common = { ...PACE, validMs: VALID_WINDOWS * settings.window };
    for (const [group, cohorts] of this.groupsOf(this.window.close(), settings)) {
      for (const [node, comparisons] of amongPeers(cohorts, settings.min_peers)) {
        context.publish(FINDINGS, { ...common, node, results: resultsOf(comparisons) });
      }
      const results = resultsOf(await this.againstPast(group, cohorts, settings), `.${group}`);
      if (results.length > 0) context.publish(FINDINGS, { ...common, results });
    }
  }

  private groupsOf(means: ReadonlyMap<string, Mean[]>, settings: DecaySettings): Map<string, Cohorts> {
    const groups = new Map<string, Cohorts>();
    for (const [node, ofNode] of means) {
      const group = settings.groups.find(({ nodes }) => nodes.has(node))?.name ?? this.options.likenessOf(node);
      if (group === undefined) continue;
      const cohorts: Cohorts = groups.get(group) ?? new Map();
      groups.set(group, cohorts);
      for (const mean of ofNode) {
        const cohort = cohorts.get(mean.label) ?? [];
        cohort.push({ ...mean, node });
        cohorts.set(mean.label, cohort);
      }
    }
    return groups;
  }

  private async againstPast(group: string, cohorts: Cohorts, settings: DecaySettings): Promise<Comparison[]> {
    const present = [...cohorts.values()].flatMap((cohort): Mean[] => {
      const [first] = cohort;
      return first && cohort.length >= settings.min_peers
        ? [{ ...first, value: spreadOf(valuesOf(cohort)).usual }]
        : [];
    });
    if (present.length === 0) return [];
    const values = new Map(present.map(({ label, value }) => [label, value]));
    const past = await this.options.baselines.advance(group, values, this.options.clock.now(), settings.window);
    return present.flatMap((mean) => {
      const periods = past.get(mean.label) ?? [];
      if (periods.length < LEAST_PERIODS) return [];
      const spread = spreadOf(periods);
      return [compare(mean, spread, mean.trait.margin(spread.usual) / 2, "in the group's past")];
    });
  }
}

function valuesOf(means: readonly Mean[]): number[] {
  return means.map(({ value }) => value);
}

function amongPeers(cohorts: Cohorts, leastPeers: number): Map<string, Comparison[]> {
  const byNode = new Map<string, Comparison[]>();
  for (const cohort of cohorts.values()) {
    if (cohort.length < leastPeers) continue;
    const spread = spreadOf(valuesOf(cohort));
    for (const mean of cohort) {
      const comparisons = byNode.get(mean.node) ?? [];
      comparisons.push(compare(mean, spread, mean.trait.margin(spread.usual), `among ${cohort.length} like nodes`));
      byNode.set(mean.node, comparisons);
    }
  }
  return byNode;
}
