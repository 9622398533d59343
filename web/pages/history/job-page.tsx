// One run of a batch job: its own use of its nodes, and what those did meanwhile, with its phases marked.

import type { VNode } from "preact";
import { compressHostlist } from "../../../src/base/hostlist.ts";
import type { JobRun } from "../../../src/contracts/jobs.ts";
import { ArchiveChart, FEW_NODES } from "../../charts/archive-chart.tsx";
import { draggedSpan, spanQuery, spanUntilNow, zoomedSpan } from "../../charts/span.ts";
import { ZoomTools } from "../../charts/span-tools.tsx";
import { Hostlist } from "../../components/hostlist.tsx";
import { Outcome, Phase } from "../../components/job.tsx";
import { DeadEnd, Fetching, Item, PageHead, Panel, Placeholder } from "../../components/panel.tsx";
import { Tabs } from "../../components/tabs.tsx";
import { Time } from "../../components/time.tsx";
import { queryString } from "../../data/api.ts";
import { useCell } from "../../data/cell.ts";
import { formatNumber } from "../../data/format.ts";
import { phasesOn } from "../../data/jobs.ts";
import { useSite } from "../../data/live.ts";
import { useCurrent } from "../../data/use-current.ts";
import { historyLink, place } from "../../frame/location.ts";
import { formatRunTime, RunTable } from "./run-table.tsx";

const CHARTS = [
  ["The job's CPU use (100% is one CPU)", "job.cpu_percent"],
  ["The job's memory", "job.memory_bytes"],
  ["The job's GPU use", "job.gpu_percent"],
  ["The job's GPU memory", "job.gpu_memory_bytes"],
  ["CPU of its nodes", "cpu.busy_percent"],
  ["Memory of its nodes", "memory.used_bytes"],
  ["I/O wait of its nodes", "cpu.iowait_percent"],
  ["Network, received", "network.receive_bytes_per_second"],
  ["InfiniBand, received", "infiniband.receive_bytes_per_second"],
] as const;

export function JobPage({ id }: { id: string }): VNode {
  const { query } = useCell(place);
  const runs = useCurrent<JobRun[]>(`/jobs${queryString({ id })}`, []);
  if (runs.body?.length === 0) {
    return <DeadEnd title="No such job">The history has no job {id}. One that waits appears once it starts.</DeadEnd>;
  }
  const all = runs.body ?? [];
  const run = all.find(({ startedAt }) => startedAt === query.run) ?? all[0];
  const others = all.filter((other) => other !== run);
  return (
    <>
      <Tabs of="History" />
      <PageHead title={`Job ${run?.id ?? id}`} about={run?.name} />
      <Fetching of={runs} />
      {run && <Summary run={run} />}
      {run && <Charts run={run} isOnlyRun={others.length === 0} />}
      {others.length > 0 && (
        <Panel title="Other runs with this id">
          <RunTable runs={others} />
        </Panel>
      )}
    </>
  );
}

function Summary({ run }: { run: JobRun }): VNode {
  const { now } = useSite();
  const phases = phasesOn(undefined, run, now).map((phase, index) => <Phase key={index} {...phase} />);
  return (
    <Panel title="This run">
      <dl class="figures">
        <Item term="Outcome" value={<Outcome run={run} />} />
        <Item term="User" value={run.user} />
        <Item term="Partition" value={run.partition} />
        <Item term="Nodes" value={<Hostlist names={run.nodes} />} />
        <Item term="CPUs" value={formatNumber(run.cpus)} />
        <Item term="Started" value={<Time time={run.startedAt} />} />
        <Item term="Ran for" value={formatRunTime(run, now)} />
        <Item term="Phases" value={phases.length > 0 ? <span class="phases">{phases}</span> : null} />
      </dl>
    </Panel>
  );
}

function Charts({ run, isOnlyRun }: { run: JobRun; isOnlyRun: boolean }): VNode {
  const { now } = useSite();
  const started = Date.parse(run.startedAt);
  const whole = run.endedAt === null ? spanUntilNow(started, now) : draggedSpan(started, Date.parse(run.endedAt));
  const span = zoomedSpan(useCell(place).query) ?? whole;
  const nodes = compressHostlist(run.nodes);
  // The id spares a hostlist that may be too long for an address, but it stands for all runs.
  const where = isOnlyRun ? { job: run.id } : { nodes };
  const names = useCurrent<string[]>(`/history/names${queryString(where)}`, []);
  const charts = CHARTS.filter(([, metric]) => names.body?.includes(metric));
  const across = run.nodes.length > FEW_NODES ? "mean" : undefined;
  const phases = phasesOn(undefined, run, now);
  if (!names.body) return <Fetching of={names} />;
  if (charts.length === 0) return <Placeholder>The archive has no readings of this job's nodes.</Placeholder>;
  return (
    <>
      <ZoomTools span={span} />
      <div class="charts wide">
        {charts.map(([title, metric]) => {
          const name = metric.startsWith("job.") ? `${metric}{${run.idOnNodes}}` : metric;
          return (
            <ArchiveChart
              key={name}
              title={title}
              question={{ name, across, ...where }}
              span={span}
              stretches={phases}
            />
          );
        })}
      </div>
      <a href={historyLink({ nodes, ...spanQuery(span) })}>Other metrics of these nodes at this time</a>
    </>
  );
}
