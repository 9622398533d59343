// An incident in a list.

import type { VNode } from "preact";
import { formatDuration } from "../../../src/base/units.ts";
import type { IncidentRecord } from "../../../src/contracts/incidents.ts";
import { Badge } from "../../components/status.tsx";
import { Time } from "../../components/time.tsx";
import { formatNodeCount } from "../../data/format.ts";

export const INCIDENT_STATUS = { open: "critical", recovering: "verifying", closed: "ok" } as const;

export function nameOf({ id, title }: IncidentRecord): string {
  return `Incident ${id}: ${title}`;
}

export function incidentRow(incident: IncidentRecord): VNode {
  const { id, state, summary, openedAt } = incident;
  return (
    <li key={id} class="item">
      <div class="item-head">
        <a href={`#/incidents/${id}`}>{nameOf(incident)}</a>
        <Badge status={INCIDENT_STATUS[state]} word={state} />
        <div class="tools muted">
          <Time time={openedAt} age />
        </div>
      </div>
      <p>{summary}</p>
      <p class="muted">{factsOf(incident).join(" · ")}</p>
    </li>
  );
}

function factsOf({ openedAt, closedAt, affected, involved, partitions, acknowledged }: IncidentRecord): string[] {
  const seen = acknowledged ? `acknowledged by ${acknowledged.actor}` : "not acknowledged";
  if (closedAt !== null) {
    const lasted = formatDuration(Date.parse(closedAt) - Date.parse(openedAt));
    return [formatNodeCount(involved.length), `lasted ${lasted}`, seen];
  }
  const paused = partitions.filter(({ state }) => state === "paused").map(({ name }) => `partition ${name} is paused`);
  return [`${formatNodeCount(affected.length)} affected`, ...paused, seen];
}
