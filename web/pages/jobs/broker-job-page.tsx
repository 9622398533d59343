// One job of the broker: how it stands, what it prints, its files, its attempts and its timeline.

import type { VNode } from "preact";
import { plural } from "../../../src/base/text.ts";
import { formatSize } from "../../../src/base/units.ts";
import type { JobDetail } from "../../../src/contracts/broker.ts";
import { DeadEnd, Fetching, Item, Listing, Notice, PageTitle, Panel } from "../../components/panel.tsx";
import { Prose } from "../../components/prose.tsx";
import { Time } from "../../components/time.tsx";
import { API_ROOT, queryString } from "../../data/api.ts";
import { hasEnded, jobPath, useBrokerJob } from "../../data/broker-jobs.ts";
import { brokerJobLink, jobGroupLink } from "../../frame/location.ts";
import { Attempts } from "./attempts.tsx";
import { JobConsole } from "./job-console.tsx";
import { JobLog } from "./job-log.tsx";
import {
  CancelButton,
  CommandLine,
  Elapsed,
  LookBadge,
  lookOf,
  STATE_LOOKS,
  StateBadge,
  TransferMeter,
} from "./job-parts.tsx";

interface Props {
  job: JobDetail;
}

const TRANSFERS = { in: "Sending the input to the site", out: "Fetching the output from the site" };

export function BrokerJobPage({ id }: { id: string }): VNode {
  const fetched = useBrokerJob(id);
  const job = fetched.body;
  if (!job && fetched.error) return <DeadEnd title={`Job ${id} cannot be shown`}>{fetched.error}</DeadEnd>;
  return (
    <>
      <Fetching of={fetched} />
      {job && (
        <>
          <Header job={job} />
          {job.warnings.length > 0 && <Warnings job={job} />}
          {job.interactive && <JobConsole key={job.id} job={job} />}
          {job.attempts.length > 0 && <JobLog job={job} />}
          {hasEnded(job) && <Outputs job={job} />}
          <div class="sections">
            <div class="half">{job.attempts.length > 0 && <Attempts attempts={job.attempts} />}</div>
            <div class="half">
              <Timeline job={job} />
            </div>
          </div>
        </>
      )}
    </>
  );
}

function Header({ job }: Props): VNode {
  const { id, name, reason, transfer, group, guestOf, submittedAt, endedAt } = job;
  return (
    <section class={`panel node-header job-header is-${lookOf(job)[0]}`} aria-label="Job">
      <div class="node-title">
        <PageTitle title={name || id} />
        <StateBadge job={job} />
      </div>
      {!hasEnded(job) && <CancelButton id={id} of="job" />}
      <p class="story">
        <CommandLine of={job} />
      </p>
      {reason && (
        <p class="story">
          <Prose text={reason} />
        </p>
      )}
      {transfer && <TransferMeter doing={TRANSFERS[transfer.direction]} {...transfer} />}
      <dl>
        <Item term="Id" value={id} />
        <Item term="Group" value={group && <a href={jobGroupLink(group)}>{group}</a>} />
        <Item term="Owner" value={job.owner} />
        <Item term="Site" value={job.site} />
        <Item term="In the slot of" value={guestOf ? <a href={brokerJobLink(guestOf)}>{guestOf}</a> : null} />
        <Item term="CPUs" value={String(job.cpus)} />
        <Item term="Submitted" value={<Time time={submittedAt} />} />
        <Item term="Ended" value={endedAt && <Time time={endedAt} />} />
        <Item term="Elapsed" value={<Elapsed from={submittedAt} to={endedAt} />} />
        <Item term="Exit code" value={job.exitCode === null ? null : String(job.exitCode)} />
      </dl>
    </section>
  );
}

function Warnings({ job }: Props): VNode {
  return (
    <section class="job-notes" aria-label="Warnings">
      <Notice tone="warning">{job.warnings.join("\n")}</Notice>
    </section>
  );
}

function Outputs({ job: { id, outputs } }: Props): VNode {
  const bytes = outputs.reduce((sum, output) => sum + output.bytes, 0);
  const all = outputs.length > 1 && (
    <span class="muted">
      {plural(outputs.length, "file")}, {formatSize(bytes)}. All at once: <code>drover job output {id} --dir D</code>
    </span>
  );
  return (
    <Panel title="Output files" tools={all}>
      <Listing of={{ body: outputs }} empty="No file has been kept." first={10}>
        {({ path, bytes, sha256 }) => (
          <li key={path} class="with-tools">
            <a download href={`${API_ROOT}${jobPath(id)}/output${queryString({ path })}`} title={`SHA-256 ${sha256}`}>
              {path}
            </a>
            <span class="muted size">{formatSize(bytes)}</span>
          </li>
        )}
      </Listing>
    </Panel>
  );
}

function Timeline({ job }: Props): VNode {
  // The job's own colour, so that an exit code other than 0 is not shown in green.
  const lookFor = (state: JobDetail["state"]) => (state === "done" ? lookOf(job) : STATE_LOOKS[state]);
  return (
    <Panel title="Timeline" tools={<span class="muted">Oldest first</span>}>
      <ol class="rows job-steps">
        {job.timeline.map(({ time, state, message }, index) => (
          <li key={index}>
            <Time time={time} />
            <LookBadge look={lookFor(state)} word={state} />
            <p>
              <Prose text={message} />
            </p>
          </li>
        ))}
      </ol>
    </Panel>
  );
}
