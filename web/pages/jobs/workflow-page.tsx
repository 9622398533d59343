// Jobs that were submitted together: how far they are, what holds them up, their graph, and each of them.

import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { oneLine, plural } from "../../../src/base/text.ts";
import {
  causesIn,
  countsOf,
  GROUP_KINDS,
  hasSucceeded,
  type JobGroup,
  linksOf,
  mostUrgentFirst,
  statusText,
  unsuccessful,
} from "../../../src/client/job-group.ts";
import { bundle } from "../../../src/client/workflow-bundles.ts";
import type { Submitted } from "../../../src/contracts/broker.ts";
import type { WorkflowNode } from "../../../src/contracts/workflow.ts";
import { Confirmation, DialogButton } from "../../components/action.tsx";
import { Choice } from "../../components/choice.tsx";
import { TextFilter } from "../../components/fields.tsx";
import { DeadEnd, Fetching, Item, Listing, PageTitle, Panel, Placeholder, Table } from "../../components/panel.tsx";
import { Prose } from "../../components/prose.tsx";
import { Time } from "../../components/time.tsx";
import { request } from "../../data/api.ts";
import { hasEnded, jobPath, useJobGroup } from "../../data/broker-jobs.ts";
import { useCell } from "../../data/cell.ts";
import { formatNumber } from "../../data/format.ts";
import { newSubmissionKey } from "../../data/submit-job.ts";
import { brokerJobLink, changeQuery, place } from "../../frame/location.ts";
import { CancelButton, Elapsed, type Look, LookBadge } from "./job-parts.tsx";
import { WorkflowGraph } from "./workflow-graph.tsx";
import { nodeLook, STATUS_LOOKS, StatusBar } from "./workflow-parts.tsx";

const GRAPH_ROOM = { bundles: 40, inRow: 6 };
const ROWS_AT_A_TIME = 100;
const STATUSES = [["", "Any"], ...Object.keys(STATUS_LOOKS).map((status) => [status, status] as const)] as const;

interface Props {
  group: JobGroup;
}

export function WorkflowPage({ id }: { id: string }): VNode {
  const fetched = useJobGroup(id);
  const group = fetched.body;
  if (!group && fetched.error) return <DeadEnd title={`Group ${id} cannot be shown`}>{fetched.error}</DeadEnd>;
  return (
    <>
      <Fetching of={fetched} />
      {group && <Workflow group={group} />}
    </>
  );
}

function Workflow({ group }: Props): VNode {
  const { id, jobs, edges } = group;
  const bundled = useMemo(() => {
    const names = jobs.map(({ name }) => name);
    return bundle(names, linksOf(group), GRAPH_ROOM);
  }, [id, jobs.length, edges.length]);
  const [chosen, choose] = useState<number>();
  const part = chosen === undefined ? undefined : bundled.bundles[chosen];
  return (
    <>
      <Header group={group} />
      <Causes group={group} />
      <WorkflowGraph group={group} bundled={bundled} chosen={chosen} onChoose={choose} />
      <JobList jobs={part ? part.members.flatMap((member) => jobs[member] ?? []) : jobs}>
        {part && (
          <button type="button" class="link" onClick={() => choose(undefined)}>
            Only {oneLine(part.label, 40)}; show all
          </button>
        )}
      </JobList>
    </>
  );
}

function standingOf(group: JobGroup): { look: Look; word: string } {
  if (!group.jobs.every(hasEnded)) return { look: STATUS_LOOKS.running, word: "under way" };
  if (hasSucceeded(group)) return { look: STATUS_LOOKS.succeeded, word: "succeeded" };
  const status = group.jobs.some((job) => job.status === "failed") ? "failed" : "cancelled";
  return { look: STATUS_LOOKS[status], word: status };
}

function Header({ group }: Props): VNode {
  const { id, name, type, jobs, maxRunning } = group;
  const [first] = jobs;
  const ends = jobs.flatMap((job) => job.endedAt ?? []);
  const isOpen = ends.length < jobs.length;
  const endedAt = isOpen ? null : (ends.sort().at(-1) ?? null);
  const standing = standingOf(group);
  return (
    <section class={`panel node-header is-${standing.look[0]}`} aria-label="Group">
      <div class="node-title">
        <PageTitle title={name || id} />
        <LookBadge {...standing} />
      </div>
      <div class="node-tools">
        {unsuccessful(group).length > 0 && <ResubmitButton group={group} />}
        {isOpen && <CancelButton id={id} of="group" />}
      </div>
      <div class="story group-progress">
        <StatusBar jobs={jobs} />
        <p class="tools">
          {countsOf(jobs).map(([status, count]) => (
            <LookBadge key={status} look={STATUS_LOOKS[status]} word={`${formatNumber(count)} ${status}`} />
          ))}
        </p>
      </div>
      <dl>
        <Item term="Id" value={id} />
        <Item term="Kind" value={GROUP_KINDS[type]} />
        <Item term="Jobs" value={formatNumber(jobs.length)} />
        <Item term="At a time" value={maxRunning === null ? null : `at most ${formatNumber(maxRunning)}`} />
        <Item term="Owner" value={first?.owner ?? null} />
        <Item term="Submitted" value={first ? <Time time={first.submittedAt} /> : null} />
        <Item term="Elapsed" value={first ? <Elapsed from={first.submittedAt} to={endedAt} /> : null} />
        <Item term="All output" value={<code>drover job output {id}</code>} />
      </dl>
    </section>
  );
}

function ResubmitButton({ group }: Props): VNode {
  return (
    <DialogButton label="Resubmit" forUsers>
      <Resubmission group={group} />
    </DialogButton>
  );
}

function Resubmission({ group }: Props): VNode {
  // Pressing again after a lost answer runs nothing twice.
  const key = useMemo(newSubmissionKey, []);
  async function resubmit(): Promise<string> {
    const { jobs } = await request<Submitted>(`${jobPath(group.id)}/resubmit`, "POST", { key });
    return `${plural(jobs.length, "job")} will run again.`;
  }
  const heading = `Resubmit ${plural(unsuccessful(group).length, "job")}?`;
  return (
    <Confirmation title="Resubmit" heading={heading} act={resubmit}>
      <p>
        What failed, was skipped or was cancelled runs again, as it was described. What succeeded is kept. To mend a
        file first, use <code>drover job resubmit</code>.
      </p>
    </Confirmation>
  );
}

function Causes({ group }: Props): VNode | null {
  const causes = causesIn(group);
  if (causes.length === 0) return null;
  return (
    <Panel title="Failed or held up">
      <Listing of={{ body: causes }} first={3}>
        {({ job, count }) => (
          <li key={job.id}>
            <LookBadge look={nodeLook(job)} word={statusText(job)} /> <a href={brokerJobLink(job.id)}>{job.name}</a>
            {count > 1 && ` and ${formatNumber(count - 1)} more`}
            {job.reason && <Prose text={`: ${oneLine(job.reason, 400)}`} />}
          </li>
        )}
      </Listing>
    </Panel>
  );
}

function JobList({ jobs, children }: { jobs: readonly WorkflowNode[]; children?: VNode }): VNode {
  const { status = "", name = "" } = useCell(place).query;
  const [shown, setShown] = useState(ROWS_AT_A_TIME);
  const fits = (job: WorkflowNode): boolean =>
    (status === "" || job.status === status) && job.name.toLowerCase().includes(name.toLowerCase());
  // A short list keeps its order, so that no row moves under the pointer.
  const listed = (jobs.length > ROWS_AT_A_TIME ? mostUrgentFirst(jobs) : jobs).filter(fits);
  return (
    <section class="panel" aria-label="Jobs">
      <div class="panel-head filters">
        <h2>Jobs</h2>
        <Choice label="Status" value={status} options={STATUSES} onChange={(status) => changeQuery({ status })} />
        <TextFilter label="Name" name="name" value={name} example="a part of it" />
        {children}
      </div>
      {listed.length === 0 ? (
        <Placeholder>No job matches these filters.</Placeholder>
      ) : (
        <Table columns={["Name", "Job", "Status", "CPUs", "Ended", "Reason"]}>
          {listed.slice(0, shown).map((job) => (
            <JobRow key={job.id} job={job} />
          ))}
        </Table>
      )}
      {listed.length > shown && (
        <button type="button" class="more" onClick={() => setShown(shown + ROWS_AT_A_TIME)}>
          Show more ({formatNumber(listed.length - shown)})
        </button>
      )}
    </section>
  );
}

function JobRow({ job }: { job: WorkflowNode }): VNode {
  return (
    <tr>
      <td class="wraps">
        <a href={brokerJobLink(job.id)}>{job.name}</a>
      </td>
      <td>{job.id}</td>
      <td>
        <LookBadge look={nodeLook(job)} word={statusText(job)} />
      </td>
      <td>{job.cpus}</td>
      <td>{job.endedAt && <Time time={job.endedAt} />}</td>
      <td class="wraps muted">{oneLine(job.reason ?? "", 120)}</td>
    </tr>
  );
}
