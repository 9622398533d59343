// Any archived metric, of any nodes, over any time. The whole choice is in the address.

import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { expandHostlist } from "../../../src/base/hostlist.ts";
import type { NodeSummary } from "../../../src/contracts/api.ts";
import type { SubCluster } from "../../../src/contracts/site-model.ts";
import { ChartPanel, FEW_NODES, useChart } from "../../charts/archive-chart.tsx";
import { PeriodChoice, usePeriod, ZoomTools } from "../../charts/span-tools.tsx";
import { Choice } from "../../components/choice.tsx";
import { TextFilter } from "../../components/fields.tsx";
import { PageHead } from "../../components/panel.tsx";
import { Tabs } from "../../components/tabs.tsx";
import { useCell } from "../../data/cell.ts";
import { instancesOf, splitSeries } from "../../data/format.ts";
import { useSite } from "../../data/live.ts";
import { useCurrent } from "../../data/use-current.ts";
import { useResource } from "../../data/use-resource.ts";
import { changeQuery, place } from "../../frame/location.ts";

const USUAL_METRIC = "cpu.busy_percent";
const NAMES_EVERY_MS = 60_000;
const VIEWS = [
  ["each", "Each node"],
  ["mean", "Mean and range"],
  ["sum", "Sum"],
] as const;

export function HistoryPage(): VNode {
  const { query } = useCell(place);
  const { metric = USUAL_METRIC, nodes, group, instance } = query;
  const site = useSite();
  const names = useCurrent<string[]>("/history/names", [], NAMES_EVERY_MS).body ?? [];
  const groups = groupSizes(site.nodes, useResource<SubCluster[]>("/subclusters").body ?? []);
  const most = Math.min(site.nodes.length, groups.get(group ?? "") ?? Number.POSITIVE_INFINITY);
  const isFew = most <= FEW_NODES || namesFew(nodes);
  const view = VIEWS.find(([value]) => value === query.view)?.[0] ?? (isFew ? "each" : "mean");
  const { period, span } = usePeriod("1h");

  const question = { name: metric, nodes, group, across: view === "each" ? undefined : view };
  const { body, error } = useChart(question, span);
  const instances = instancesOf(metric, new Set(body?.series.map((series) => series.metric)));
  const only = instance || (instances.length === 1 ? instances[0] : undefined);
  const shown = useMemo(() => {
    if (!body || !instance) return body;
    return { ...body, series: body.series.filter((series) => splitSeries(series.metric).instance === instance) };
  }, [body, instance]);

  return (
    <>
      <Tabs of="History" />
      <PageHead title="History" about="What the archive holds of any reading" />
      <section class="panel" aria-label="Choice">
        <div class="panel-head filters metric-filters">
          <Choice
            label="Metric"
            value={metric}
            options={optionsOf(names, metric)}
            onChange={(value) => changeQuery({ metric: value, instance: undefined })}
          />
          {(instances.length > 1 || instance) && (
            <Choice
              label="Of"
              value={instance ?? ""}
              options={[["", "All"], ...optionsOf(instances, instance)]}
              onChange={(value) => changeQuery({ instance: value })}
            />
          )}
          <TextFilter label="Nodes" name="nodes" value={nodes} example="n[01-04]" />
          <TextFilter label="Group" name="group" value={group} example="gpu" list="node-groups" />
          <datalist id="node-groups">
            {[...groups.keys()].map((name) => (
              <option key={name} value={name} />
            ))}
          </datalist>
          <Choice label="Show" value={view} options={VIEWS} onChange={(value) => changeQuery({ view: value })} />
          <PeriodChoice period={period} />
        </div>
      </section>
      <ZoomTools span={span} />
      <div class="tall">
        <ChartPanel
          title={only === undefined ? metric : `${metric}{${only}}`}
          question={question}
          span={span}
          chart={{ body: shown, error }}
        />
      </div>
    </>
  );
}

/** The address may name one that the list lacks. */
function optionsOf(names: readonly string[], chosen: string | undefined): (readonly [string, string])[] {
  const all = !chosen || names.includes(chosen) ? names : [chosen, ...names];
  return all.map((name) => [name, name]);
}

/** Partitions and sub-clusters. The groups of the configuration are known only to the head. */
function groupSizes(nodes: readonly NodeSummary[], subClusters: readonly SubCluster[]): Map<string, number> {
  const sizes = new Map<string, number>();
  for (const name of nodes.flatMap(({ partitions }) => partitions)) sizes.set(name, (sizes.get(name) ?? 0) + 1);
  for (const { name, nodes: size, totalsOnly } of subClusters) {
    if (!totalsOnly && !sizes.has(name)) sizes.set(name, size);
  }
  return sizes;
}

function namesFew(hostlist: string | undefined): boolean {
  try {
    return hostlist !== undefined && expandHostlist(hostlist, FEW_NODES).length > 0;
  } catch {
    // It is too long, or the head will say what is wrong with it.
    return false;
  }
}
