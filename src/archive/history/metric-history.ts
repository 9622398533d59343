// Questions to the archive as people put them: by node, group or job, and with a reason where there is no answer.

import { InputError, NotFoundError } from "../../base/errors.ts";
import { compressHostlist } from "../../base/hostlist.ts";
import { didYouMean, oneLine } from "../../base/text.ts";
import { formatDuration } from "../../base/units.ts";
import { HEAD } from "../../contracts/envelope.ts";
import { type ChartQuery, type HistoryQuery, type NodeChoice, namedNodes } from "../../contracts/metrics.ts";
import type { SampleAnswer, SampleReader, SampleSeries } from "../samples/sample-query.ts";
import type { Grid } from "./answer-json.ts";
import { chartStep } from "./chart-step.ts";
import { queryJob } from "./job-samples.ts";
import { type Selection, type SelectionSources, select } from "./selection.ts";

export interface HistorySources extends SelectionSources {
  readonly archive: SampleReader;
  nodeNames(): ReadonlySet<string>;
  intervalMs(): number;
}

const DEFAULT_POINTS = 360;
const MAX_CHART_CELLS = 5_000_000;

export class MetricHistory {
  constructor(private readonly sources: HistorySources) {}

  async samples(query: HistoryQuery): Promise<SampleAnswer> {
    const selection = await select(query, this.sources);
    // Nodes can be joined only on a common grid.
    const stepMs = query.stepMs ?? (query.across === undefined ? undefined : this.stepFor(selection));
    return await this.read({ ...query, stepMs }, selection, false);
  }

  async chart(query: ChartQuery): Promise<{ grid: Grid; series: readonly SampleSeries[] }> {
    const selection = await select(query, this.sources);
    const asked = query.stepMs ?? this.stepFor(selection, query.points);
    const { series, resolution, stepMs = asked } = await this.read({ ...query, stepMs: asked }, selection, true);
    const since = Math.floor(selection.since / stepMs) * stepMs;
    const steps = Math.ceil((selection.until - since) / stepMs);
    if (steps * series.length > MAX_CHART_CELLS) {
      const size = `${series.length} series of ${steps} steps of ${formatDuration(stepMs)}`;
      throw new InputError(`${size} are too many for a chart; choose fewer nodes or a longer step, or join the nodes`);
    }
    return { grid: { since, stepMs, steps, resolution }, series };
  }

  async names(choice: NodeChoice): Promise<string[]> {
    const names = await this.sources.archive.metricNames((await select(choice, this.sources)).nodes);
    if (names.length === 0) await this.refuseUnknownNodes(choice);
    return names;
  }

  private stepFor({ since, until }: Selection, points = DEFAULT_POINTS): number {
    return chartStep(until - since, points, this.sources.intervalMs());
  }

  private async read(query: HistoryQuery, { stays, ...place }: Selection, range: boolean): Promise<SampleAnswer> {
    const { archive } = this.sources;
    const { name, stepMs, statistic, across } = query;
    const asked = { ...place, name, stepMs, statistic, across, range };
    const hasOwnTime = query.since !== undefined || query.until !== undefined;
    const answer = await (stays ? queryJob(archive, asked, stays, !hasOwnTime) : archive.query(asked));
    if (answer.series.length === 0) {
      await this.refuseUnknownNodes(query);
      await this.refuseUnknownName(name);
    }
    return answer;
  }

  /** A range may have holes, so one known node is enough. A forgotten node is still known to the archive. */
  private async refuseUnknownNodes({ nodes }: NodeChoice): Promise<void> {
    if (nodes === undefined) return;
    const named = namedNodes(nodes);
    const known = new Set([HEAD, ...this.sources.nodeNames()]);
    if (named.some((node) => known.has(node))) return;
    if ((await this.sources.archive.metricNames(new Set(named))).length > 0) return;
    const hint = didYouMean(named[0] ?? "", known);
    throw new NotFoundError(`there is no node called ${oneLine(compressHostlist(named), 200)}${hint}`);
  }

  private async refuseUnknownName(name: string): Promise<void> {
    const metrics = await this.sources.archive.metricNames();
    const [typed = ""] = name.split("{");
    if (metrics.length === 0 || metrics.some((metric) => metric === typed || metric.startsWith(`${typed}.`))) return;
    const groups = metrics.map((metric) => metric.slice(0, metric.indexOf(".")));
    // People leave off the unit, or the group.
    const part = typed.toLowerCase();
    const longer = metrics.filter((metric) => metric.startsWith(part) || metric.includes(`.${part}`));
    const hint = didYouMean(typed, [...metrics, ...groups]) || (longer[0] && `; did you mean ${oneLine(longer[0])}?`);
    throw new NotFoundError(`there is no metric called ${oneLine(typed)}${hint || "; `drover metrics` lists them"}`);
  }
}
