// A result that is not OK: what was found, at which stage, and what that stage printed.

import type { VNode } from "preact";
import type { ProbeFinding } from "../../../src/contracts/probes.ts";
import { Badge, Mark } from "../../components/status.tsx";
import { Time } from "../../components/time.tsx";
import { PROBE_LOOK, type Recurrence } from "../../data/probes.ts";

export function Failure({ failure: { last, firstAt, count } }: { failure: Recurrence }): VNode {
  const { site, host, probe, status, summary, endedAt } = last;
  const findings = last.findings.filter((finding) => finding.status !== "OK");
  const printed = last.flavours.filter((flavour) => flavour.status !== "OK" && flavour.output);
  const stages = new Set([...findings, ...printed].flatMap(({ stage }) => stage ?? []));
  return (
    <li class="probe-failure">
      <details>
        <summary>
          <Badge status={PROBE_LOOK[status]} word={status} />{" "}
          <b>
            {[site, host, probe].filter(Boolean).join(", ")}
            {stages.size > 0 && `, at ${[...stages].join(" and ")}`}:
          </b>{" "}
          {summary}{" "}
          <span class="muted">
            <Time time={endedAt} />
            {count > 1 && `, ${count} times since `}
            {count > 1 && <Time time={firstAt} />}
          </span>
        </summary>
        {findings.map((finding, index) => (
          <Finding key={index} finding={finding} />
        ))}
        {printed.map(({ flavour, stage, output, hosts }) => (
          <figure key={flavour}>
            <figcaption class="muted">
              Output of {[flavour, stage].filter(Boolean).join(" at ")}
              {hosts?.length ? `, on ${hosts.join(", ")}` : ""}
            </figcaption>
            <pre>{output}</pre>
          </figure>
        ))}
      </details>
    </li>
  );
}

function Finding({ finding: { status, message, queue, flavour } }: { finding: ProbeFinding }): VNode {
  const subjects = [queue, flavour].filter((subject) => subject && !message.includes(subject));
  return (
    <p>
      <Mark status={PROBE_LOOK[status]} /> {[...subjects, message].join(": ")}
    </p>
  );
}
