// What a job description comes to, or what is wrong with it.

import type { VNode } from "preact";
import { plural } from "../../../src/base/text.ts";
import type { JobTextReading } from "../../../src/contracts/job-text.ts";
import { Fetching, Notice, Panel, Placeholder } from "../../components/panel.tsx";
import { formatNumber } from "../../data/format.ts";
import type { Resource } from "../../data/use-resource.ts";
import { CommandLine } from "./job-parts.tsx";

export function ReadingPanel({ reading, isEmpty }: { reading: Resource<JobTextReading>; isEmpty: boolean }): VNode {
  const { count = 0, jobs = [], faults = [], warnings = [] } = reading.body ?? {};
  return (
    <div class="job-notes">
      <Panel title="What will run" tools={count > 0 && <span class="muted">{plural(count, "job")}</span>}>
        {isEmpty ? <Placeholder>The description is checked as you type.</Placeholder> : <Fetching of={reading} />}
        {faults.length > 0 && <Notice tone="critical">{faults.join("\n")}</Notice>}
        {warnings.length > 0 && <Notice tone="warning">{warnings.join("\n")}</Notice>}
        <ul class="rows">
          {jobs.map((job, index) => (
            <li key={index} class="with-tools">
              <p>
                <b>{job.name}</b> <CommandLine of={job} />
              </p>
              <span class="muted size">{plural(job.cpus, "CPU")}</span>
            </li>
          ))}
        </ul>
        {count > jobs.length && <p class="footnote">and {formatNumber(count - jobs.length)} more</p>}
      </Panel>
    </div>
  );
}
