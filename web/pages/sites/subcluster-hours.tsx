// A sub-cluster's hourly means, as charts.

import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { SubClusterHour } from "../../../src/contracts/site-model.ts";
import { type GridLine, timesOf } from "../../charts/grid.ts";
import { GridPlot } from "../../charts/grid-plot.tsx";
import { spanQuery } from "../../charts/span.ts";
import { PeriodChoice, usePeriod, ZoomTools } from "../../charts/span-tools.tsx";
import { Fetching, Panel, Placeholder } from "../../components/panel.tsx";
import { queryString } from "../../data/api.ts";
import { useSteadyResource } from "../../data/use-resource.ts";

const HOUR_MS = 3_600_000;

type Figure = Exclude<keyof SubClusterHour, "subCluster" | "hour">;

const CHARTS: readonly { title: string; unit: string; lines: Readonly<Record<string, Figure>> }[] = [
  { title: "Slots", unit: "", lines: { all: "slots", usable: "usableSlots", free: "freeSlots" } },
  { title: "CPU time", unit: "_percent", lines: { user: "userPercent", system: "systemPercent", idle: "idlePercent" } },
  { title: "Load", unit: "", lines: { mean: "loadOne" } },
  { title: "Memory", unit: "_bytes", lines: { all: "memoryBytes", available: "memoryAvailableBytes" } },
  { title: "Disk", unit: "_bytes", lines: { all: "diskBytes", free: "diskFreeBytes" } },
  {
    title: "Network",
    unit: "_bytes_per_second",
    lines: { received: "receiveBytesPerSecond", sent: "transmitBytesPerSecond" },
  },
];

export function SubClusterHours({ name }: { name: string }): VNode {
  const { period, span: chosen } = usePeriod("1d");
  // A mean stands at the start of its hour.
  const span = { ...chosen, since: Math.floor(chosen.since / HOUR_MS) * HOUR_MS };
  const path = `/subclusters/history${queryString({ name, ...spanQuery(span) })}`;
  const hours = useSteadyResource<SubClusterHour[]>(path, name);
  const charts = useMemo(() => chartsOf(hours.body ?? []), [hours.body]);
  return (
    <>
      <div class="with-tools">
        <h2>Hourly means</h2>
        <PeriodChoice period={period} />
      </div>
      <ZoomTools span={span} />
      <Fetching of={hours} />
      {hours.body?.length === 0 && (
        <Placeholder>Nothing is recorded for this time. An hour appears after its first minute.</Placeholder>
      )}
      <div class="charts">
        {charts.map(({ title, ...plot }) => (
          <Panel key={title} title={`${title} over time`} heading={title}>
            <GridPlot {...plot} span={span} />
          </Panel>
        ))}
      </div>
    </>
  );
}

function chartsOf(
  hours: readonly SubClusterHour[],
): { title: string; metric: string; times: number[]; lines: GridLine[] }[] {
  const byTime = new Map(hours.map((hour) => [Date.parse(hour.hour), hour]));
  const known = [...byTime.keys()];
  const [first = 0, last = 0] = [known[0], known.at(-1)];
  const times = timesOf(first, HOUR_MS, (last - first) / HOUR_MS + 1);
  return CHARTS.flatMap(({ title, unit, lines: figures }) => {
    const lines = Object.entries(figures)
      .map(([label, figure]) => ({ label, values: times.map((time) => byTime.get(time)?.[figure] ?? null) }))
      .filter(({ values }) => values.some((value) => value !== null));
    return lines.length > 0 ? { title, metric: unit, times, lines } : [];
  });
}
