// The jobs that were given to the broker, newest first.

import type { VNode } from "preact";
import { oneLine } from "../../../src/base/text.ts";
import type { JobSummary } from "../../../src/contracts/broker.ts";
import { Choice } from "../../components/choice.tsx";
import { TextFilter } from "../../components/fields.tsx";
import { Fetching, PageHead, Placeholder, Table } from "../../components/panel.tsx";
import { Time } from "../../components/time.tsx";
import { isOperator, isUser, session } from "../../data/api.ts";
import { hasEnded, useBrokerJobs } from "../../data/broker-jobs.ts";
import { useCell } from "../../data/cell.ts";
import { brokerJobLink, changeQuery, jobGroupLink, place } from "../../frame/location.ts";
import { CancelButton, Elapsed, NotForViewers, STATE_LOOKS, StateBadge } from "./job-parts.tsx";

const LIMIT = 200;
const STATES = [
  ["", "Any"],
  ["submitted,waiting,scheduled,running", "Not over"],
  ...Object.keys(STATE_LOOKS).map((state) => [state, state] as const),
] as const;
const OWNERS = [
  ["", "Mine"],
  ["true", "Everyone's"],
] as const;

export function BrokerJobsPage(): VNode {
  return isUser(useCell(session)) ? <Jobs /> : <NotForViewers />;
}

function Jobs(): VNode {
  const oversees = isOperator(useCell(session));
  const { state = "", group, everyone: asked = "" } = useCell(place).query;
  // An operator can come to a group from someone else's job.
  const everyone = oversees && (asked || group) ? "true" : "";
  const fetched = useBrokerJobs({ state, group, everyone, limit: LIMIT });
  const jobs = fetched.body;
  const mayBeOpen = jobs?.length === LIMIT || jobs?.some((job) => !hasEnded(job));
  return (
    <>
      <PageHead title="Jobs" about="Given to the broker, which finds a site for each">
        {group && mayBeOpen && <CancelButton id={group} of="group" />}
        <a class="button" href="#/jobs/new">
          Submit a job
        </a>
      </PageHead>
      <section class="panel whole" aria-label="Jobs">
        <div class="panel-head filters">
          <Choice label="State" value={state} options={STATES} onChange={(state) => changeQuery({ state })} />
          <TextFilter label="Group" name="group" value={group} example="a sweep's id" />
          {oversees && !group && (
            <Choice
              label="Whose"
              value={everyone}
              options={OWNERS}
              onChange={(everyone) => changeQuery({ everyone })}
            />
          )}
          {(state || group) && <a href="#/jobs">Clear filters</a>}
        </div>
        <Fetching of={fetched} />
        {jobs?.length === 0 && (
          <Placeholder>
            {state || group ? "No job matches these filters." : "No job has been submitted yet."}
          </Placeholder>
        )}
        {jobs && jobs.length > 0 && <JobTable jobs={jobs} withOwner={everyone !== ""} />}
        {jobs?.length === LIMIT && (
          <p class="footnote">
            These are the newest {LIMIT}. Narrow the filters, or use <code>drover job list</code>.
          </p>
        )}
      </section>
    </>
  );
}

function JobTable({ jobs, withOwner }: { jobs: readonly JobSummary[]; withOwner: boolean }): VNode {
  const owner = withOwner ? ["Owner"] : [];
  return (
    <Table columns={["Job", "Name", ...owner, "State", "Site", "CPUs", "Submitted", "Elapsed", "Group", "Reason"]}>
      {jobs.map((job) => (
        <tr key={job.id}>
          <td>
            <a href={brokerJobLink(job.id)}>{job.id}</a>
          </td>
          <td class="wraps">{job.name}</td>
          {withOwner && <td>{job.owner}</td>}
          <td>
            <StateBadge job={job} />
          </td>
          <td>{job.site}</td>
          <td>{job.cpus}</td>
          <td>
            <Time time={job.submittedAt} />
          </td>
          <td>
            <Elapsed from={job.submittedAt} to={job.endedAt} />
          </td>
          <td>{job.group && <a href={jobGroupLink(job.group)}>{job.group}</a>}</td>
          <td class="wraps muted">
            {oneLine(job.reason ?? (job.guestOf ? `in the slot of job ${job.guestOf}` : ""), 120)}
          </td>
        </tr>
      ))}
    </Table>
  );
}
