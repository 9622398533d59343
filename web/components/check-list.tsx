// Checks, worst first. Those that pass for want of anything to check share one line.

import type { VNode } from "preact";
import type { Condition } from "../../src/contracts/api.ts";
import { Panel, Placeholder } from "./panel.tsx";
import { Badge } from "./status.tsx";
import { Time } from "./time.tsx";

const WORST_FIRST = ["critical", "warning", "unknown", "ok"];

function isAbsent({ status, message }: Condition): boolean {
  return status === "ok" && message.endsWith("not present");
}

export function CheckList({ title, checks }: { title: string; checks: readonly Condition[] }): VNode {
  const absent = checks.filter(isAbsent).map(({ id }) => id);
  const agentless = checks.filter(({ applicable }) => applicable === false).map(({ id }) => id);
  const shown = checks.filter((check) => !isAbsent(check) && check.applicable !== false);
  shown.sort((a, b) => WORST_FIRST.indexOf(a.status) - WORST_FIRST.indexOf(b.status));
  const passing = shown.filter((check) => check.status === "ok").length;
  const tally = shown.length > 0 && <span class="muted">{`${passing} of ${shown.length} pass`}</span>;
  return (
    <Panel title={title} tools={tally}>
      {checks.length === 0 && <Placeholder>No check has reported yet.</Placeholder>}
      <ul class="rows checks">
        {shown.map(({ id, status, message, since }) => (
          <li key={id}>
            <Badge status={status} />
            <b>{id}</b>
            <p>{message}</p>
            <span class="muted">
              since <Time time={since} />
            </span>
          </li>
        ))}
      </ul>
      {absent.length > 0 && <p class="footnote">Not present: {absent.join(", ")}</p>}
      {agentless.length > 0 && <p class="footnote">Not applicable without an agent: {agentless.join(", ")}</p>}
    </Panel>
  );
}
