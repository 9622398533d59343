// The batch jobs that run or have run, newest first.

import type { VNode } from "preact";
import type { JobRun } from "../../../src/contracts/jobs.ts";
import { TextFilter } from "../../components/fields.tsx";
import { Fetching, PageHead, Placeholder } from "../../components/panel.tsx";
import { Tabs } from "../../components/tabs.tsx";
import { queryString } from "../../data/api.ts";
import { useCell } from "../../data/cell.ts";
import { useCurrent } from "../../data/use-current.ts";
import { place } from "../../frame/location.ts";
import { RunTable } from "./run-table.tsx";

const LIMIT = 200;

export function JobsPage(): VNode {
  const { id, node, user } = useCell(place).query;
  const runs = useCurrent<JobRun[]>(`/jobs${queryString({ id, node, user, limit: LIMIT })}`, []);
  const filtered = Boolean(id || node || user);
  return (
    <>
      <Tabs of="History" />
      <PageHead title="Batch jobs" about="Choose one to see what it did on its nodes" />
      <section class="panel whole" aria-label="Batch jobs">
        <div class="panel-head filters">
          <TextFilter label="Job" name="id" value={id} example="4711" />
          <TextFilter label="Nodes" name="node" value={node} example="n[01-16]" />
          <TextFilter label="User" name="user" value={user} example="root" />
          {filtered && <a href="#/history/jobs">Clear filters</a>}
        </div>
        <Fetching of={runs} />
        {runs.body?.length === 0 && (
          <Placeholder>{filtered ? "No job matches these filters." : "No batch job has run yet."}</Placeholder>
        )}
        {runs.body && runs.body.length > 0 && <RunTable runs={runs.body} />}
        {runs.body?.length === LIMIT && (
          <p class="footnote">
            These are the newest {LIMIT}. Narrow the filters, or use <code>drover history</code>.
          </p>
        )}
      </section>
    </>
  );
}
