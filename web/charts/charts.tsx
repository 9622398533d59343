// Live charts of one node: its history from the head, continued from the stream. Absent series are left out.

import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { NodeDetail, Series } from "../../src/contracts/api.ts";
import { Choice } from "../components/choice.tsx";
import { Notice, Panel } from "../components/panel.tsx";
import { queryString } from "../data/api.ts";
import { instancesOf, splitSeries } from "../data/format.ts";
import { useSite } from "../data/live.ts";
import { sourceOf } from "../data/nodes.ts";
import { useResource } from "../data/use-resource.ts";
import { type History, mergePoints, type Point, paceOf } from "./history.ts";
import { Plot } from "./plot.tsx";

export interface ChartSpec {
  readonly title: string;
  readonly hint?: string;
  /** Up to four metrics of one unit, each with its label. */
  readonly lines: Readonly<Record<string, string>>;
  /** What the metrics' instances are called, if they have any. One is shown at a time. */
  readonly instance?: string;
  /** The axis reaches at least this value, or that of this series, so that noise looks small. */
  readonly fullScale: number | string;
  /** For readings that are not taken each round: about how often they are, unless their points show a slower pace. */
  readonly everyMs?: number;
  /** Shown only once it has been above zero. */
  readonly rare?: boolean;
}

export function Charts({ node, specs }: { node: NodeDetail; specs: readonly ChartSpec[] }): VNode {
  const metrics = specs.flatMap((spec) => Object.keys(spec.lines));
  const { history, error } = useHistory(node.name, metrics);
  return (
    <div class="charts">
      {error && <Notice tone="critical">Earlier readings could not be fetched. {error}</Notice>}
      {specs.map((spec) => (
        <Chart key={spec.title} spec={spec} history={history} node={node} />
      ))}
    </div>
  );
}

function useHistory(node: string, metrics: readonly string[]): { history: History; error?: string } {
  const { feed } = useSite();
  const [history, setHistory] = useState<History>(new Map());
  const path = `/nodes/${encodeURIComponent(node)}/metrics${queryString({ names: metrics.join() })}`;
  const { body, error } = useResource<Series[]>(path);

  function add(additions: readonly (readonly [string, Point[]])[]): void {
    setHistory((known) => {
      const merged = additions.map(([name, points]) => [name, mergePoints(known.get(name) ?? [], points)] as const);
      return new Map([...known, ...merged]);
    });
  }

  useEffect(() => {
    add((body ?? []).map(({ metric, points }) => [metric, points.map(([time, value]) => [Date.parse(time), value])]));
  }, [body]);

  useEffect(() => {
    feed.follow(node);
    return feed.readings.listen((readings) => {
      if (readings?.node !== node) return;
      const wanted = Object.entries(readings.values).filter(([name]) => metrics.includes(splitSeries(name).metric));
      add(wanted.map(([name, value]) => [name, [[Date.parse(readings.time), value]]]));
    });
  }, [path]);

  return { history, error };
}

function Chart({ spec, history, node }: { spec: ChartSpec; history: History; node: NodeDetail }): VNode | null {
  const { intervalMs } = useSite().status;
  const metrics = Object.keys(spec.lines);
  const instances = [...new Set(metrics.flatMap((metric) => instancesOf(metric, history.keys())))];
  const [chosen, setChosen] = useState<string>();
  // Devices are not summed: a bond and its ports, or a volume and its disks, carry the same traffic.
  const instance = chosen ?? busiest(instances, metrics, history);
  const rose = ([name, points]: [string, readonly Point[]]): boolean =>
    metrics.includes(splitSeries(name).metric) && points.some(([, value]) => value > 0);
  const hidden = spec.rare && ![...history].some(rose);
  useEffect(() => setChosen(hidden ? undefined : instance), [instance, hidden]);

  const lines = Object.entries(spec.lines).flatMap(([metric, label]) => {
    const points = history.get(spec.instance ? `${metric}{${instance}}` : metric);
    return points ? [{ metric, label, points }] : [];
  });
  if (lines[0] === undefined || hidden) return null;

  const fullScale = typeof spec.fullScale === "number" ? spec.fullScale : node.readings[spec.fullScale];
  // Another monitor measures at a pace of its own.
  const everyMs = spec.everyMs ?? (sourceOf(node) && intervalMs);
  const paceMs = everyMs ? paceOf(lines[0].points, Math.max(everyMs, intervalMs)) : intervalMs;
  const options = instances.map((name) => [name, name] as const);
  const tools = spec.instance ? (
    <Choice label={spec.instance} value={instance ?? ""} options={options} onChange={setChosen} />
  ) : (
    spec.hint && <span class="muted">{spec.hint}</span>
  );
  return (
    <Panel title={`${spec.title} over time`} heading={spec.title} tools={tools}>
      <Plot lines={lines} fullScale={fullScale ?? 1} paceMs={paceMs} />
    </Panel>
  );
}

function busiest(instances: readonly string[], metrics: readonly string[], history: History): string | undefined {
  const totals = instances.map((instance) => {
    const points = metrics.flatMap((metric) => history.get(`${metric}{${instance}}`) ?? []);
    return points.reduce((sum, [, value]) => sum + value, 0);
  });
  return instances[totals.indexOf(Math.max(...totals))];
}
