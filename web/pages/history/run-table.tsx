// Runs of batch jobs, a row for each.

import type { VNode } from "preact";
import { formatDuration } from "../../../src/base/units.ts";
import type { JobRun } from "../../../src/contracts/jobs.ts";
import { Hostlist } from "../../components/hostlist.tsx";
import { JobLink, Outcome } from "../../components/job.tsx";
import { Table } from "../../components/panel.tsx";
import { Time } from "../../components/time.tsx";
import { useSite } from "../../data/live.ts";

export function formatRunTime({ startedAt, endedAt }: JobRun, now: number): string {
  return formatDuration((endedAt === null ? now : Date.parse(endedAt)) - Date.parse(startedAt));
}

export function RunTable({ runs }: { runs: readonly JobRun[] }): VNode {
  const { now } = useSite();
  return (
    <Table columns={["Job", "Name", "User", "Outcome", "Started", "Ran for", "Partition", "Nodes"]}>
      {runs.map((run) => (
        <tr key={`${run.id} ${run.startedAt}`}>
          <td>
            <JobLink id={run.id} startedAt={run.startedAt} />
          </td>
          <td class="wraps">{run.name}</td>
          <td>{run.user}</td>
          <td>
            <Outcome run={run} />
          </td>
          <td>
            <Time time={run.startedAt} />
          </td>
          <td>{formatRunTime(run, now)}</td>
          <td>{run.partition}</td>
          <td class="wraps">
            <Hostlist names={run.nodes} />
          </td>
        </tr>
      ))}
    </Table>
  );
}
