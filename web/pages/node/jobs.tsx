// The jobs that run on a node, with their use of it, and those that ran there last.

import type { VNode } from "preact";
import { formatDuration } from "../../../src/base/units.ts";
import type { NodeDetail } from "../../../src/contracts/api.ts";
import type { JobRun } from "../../../src/contracts/jobs.ts";
import { JobLink, Outcome, Phase } from "../../components/job.tsx";
import { Notice, Panel, Placeholder, Table } from "../../components/panel.tsx";
import { Time } from "../../components/time.tsx";
import { queryString } from "../../data/api.ts";
import { formatReading, NO_VALUE } from "../../data/format.ts";
import { phasesOn } from "../../data/jobs.ts";
import { useSite } from "../../data/live.ts";
import { useResource } from "../../data/use-resource.ts";

const RECENT = 10;
const MOST_RUNNING = 1000;
/** The runs that have not ended by then are those that run now. */
const END_OF_TIME = "9999-01-01T00:00:00Z";
const USE = [
  ["CPU", "job.cpu_percent"],
  ["Memory", "job.memory_bytes"],
  ["GPU", "job.gpu_percent"],
  ["GPU memory", "job.gpu_memory_bytes"],
] as const;

export function RunningJobs({ node }: { node: NodeDetail }): VNode | null {
  const { jobs, batchState } = node;
  if (useSite().status.batch.system === "local" || (batchState === null && !jobs?.length)) return null;
  return (
    <Panel title="Jobs">
      {jobs === null && <Placeholder>Unknown: the batch system's jobs cannot be read.</Placeholder>}
      {jobs?.length === 0 && <Placeholder>No job is running here.</Placeholder>}
      {jobs && jobs.length > 0 && <RunningTable node={node} jobs={jobs} />}
    </Panel>
  );
}

function RunningTable({ node, jobs }: { node: NodeDetail; jobs: NonNullable<NodeDetail["jobs"]> }): VNode {
  const { now } = useSite();
  const query = queryString({ node: node.name, since: END_OF_TIME, limit: MOST_RUNNING });
  const runs = useResource<JobRun[]>(`/jobs${query}`, [now]).body ?? [];
  const rows = jobs.map((job) => {
    const run = runs.find(({ id }) => id === job.id);
    const use = (metric: string): number | undefined => node.readings[`${metric}{${job.idOnNodes}}`];
    return { job, use, phase: run && phasesOn(node.name, run, now).at(-1) };
  });
  const uses = USE.filter(([, metric]) => rows.some(({ use }) => use(metric) !== undefined));
  const phased = rows.some(({ phase }) => phase);
  const more = [...uses.map(([label]) => label), ...(phased ? ["Phase"] : [])];
  return (
    <Table columns={["Job", "Name", "User", "State", "Started", ...more]}>
      {rows.map(({ job, use, phase }) => (
        <tr key={job.id}>
          <td>
            <JobLink id={job.id} />
          </td>
          <td class="wraps">{job.name}</td>
          <td>{job.user}</td>
          <td>{job.state}</td>
          <td>{job.startedAt ? <Time time={job.startedAt} age /> : NO_VALUE}</td>
          {uses.map(([, metric]) => (
            <td key={metric}>{formatReading(metric, use(metric))}</td>
          ))}
          {phased && <td>{phase ? <Phase {...phase} /> : NO_VALUE}</td>}
        </tr>
      ))}
    </Table>
  );
}

export function RecentJobs({ node }: { node: NodeDetail }): VNode | null {
  const { now } = useSite();
  const query = queryString({ node: node.name, limit: RECENT + (node.jobs?.length ?? 0) });
  const { body = [], error } = useResource<JobRun[]>(`/jobs${query}`, [now]);
  const ended = body.filter(({ outcome }) => outcome !== "running").slice(0, RECENT);
  if (ended.length === 0) return null;
  const phased = ended.some(({ phases }) => phases.length > 0);
  return (
    <Panel title="Recent jobs" tools={<a href={`#/history/jobs${queryString({ node: node.name })}`}>All its jobs</a>}>
      {error && <Notice tone="critical">{error}</Notice>}
      <Table columns={["Job", "Name", "User", "Outcome", "Ended", "Took", ...(phased ? ["Phases"] : [])]}>
        {ended.map((run) => (
          <tr key={`${run.id} ${run.startedAt}`}>
            <td>
              <JobLink id={run.id} startedAt={run.startedAt} />
            </td>
            <td class="wraps">{run.name}</td>
            <td>{run.user}</td>
            <td>
              <Outcome run={run} />
            </td>
            <td>{run.endedAt ? <Time time={run.endedAt} /> : NO_VALUE}</td>
            <td>{run.endedAt ? formatDuration(Date.parse(run.endedAt) - Date.parse(run.startedAt)) : NO_VALUE}</td>
            {phased && (
              <td class="wraps phases">
                {phasesOn(node.name, run, now).map((phase, index) => (
                  <Phase key={index} {...phase} />
                ))}
              </td>
            )}
          </tr>
        ))}
      </Table>
    </Panel>
  );
}
