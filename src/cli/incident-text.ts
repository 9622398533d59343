// Incidents as lines for people.

import { compressHostlist } from "../base/hostlist.ts";
import type { EventRecord } from "../contracts/api.ts";
import { withoutIncidentName } from "../contracts/incident-events.ts";
import type { IncidentDetail, IncidentRecord } from "../contracts/incidents.ts";
import { eventTable, localTime } from "./node-text.ts";
import { table } from "./output.ts";

export function incidentTable(incidents: readonly IncidentRecord[]): string[] {
  const rows = incidents.map(({ id, state, openedAt, affected, involved, acknowledged, title }) => {
    const nodes = `${affected.length} of ${involved.length}`;
    return [String(id), state, localTime(openedAt), nodes, acknowledged?.actor ?? "-", title];
  });
  return table([["ID", "STATE", "OPENED", "AFFECTED", "ACKNOWLEDGED", "CAUSE"], ...rows]);
}

export function incidentLines(incident: IncidentRecord): string[] {
  const { id, title, state, summary, openedAt, closedAt, acknowledged } = incident;
  const pauses = incident.partitions.map((pause) => `${pause.name} ${pause.state} (${pause.actor ?? "configured"})`);
  const rows = [
    ["Incident", `${id}, ${title}`],
    ["State", `${state}: ${summary}`],
    ["Opened", localTime(openedAt)],
    ["Closed", closedAt ? localTime(closedAt) : ""],
    ["Involved", compressHostlist(incident.involved)],
    ["Suspended", incident.suspended],
    ["Partitions", pauses.join(", ")],
    ["Acknowledged", acknowledged ? `by ${acknowledged.actor} at ${localTime(acknowledged.time)}` : ""],
  ];
  return table(rows.filter(([, value]) => value !== ""));
}

/** The same thing on many nodes shares a line, until the incident's next own event. */
export function timelineLines({ timeline }: IncidentDetail): string[] {
  const lines: { event: EventRecord; nodes: string[] }[] = [];
  const open = new Map<string, string[]>();
  for (const event of timeline) {
    if (event.node === null) {
      open.clear();
      const message = withoutIncidentName(event.message);
      lines.push({ event: { ...event, message }, nodes: [] });
      continue;
    }
    const key = `${event.type} ${event.message}`;
    const nodes = open.get(key) ?? [];
    if (nodes.length === 0) lines.push({ event, nodes });
    nodes.push(event.node);
    open.set(key, nodes);
  }
  return eventTable(lines.map(({ event, nodes }) => ({ ...event, node: compressHostlist(nodes) || null })));
}
