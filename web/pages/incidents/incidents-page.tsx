// Incidents, those that are open first.

import type { VNode } from "preact";
import type { IncidentRecord } from "../../../src/contracts/incidents.ts";
import { Listing, PageHead, Panel } from "../../components/panel.tsx";
import { useSiteWork } from "../../data/site-work.ts";
import { useCurrent } from "../../data/use-current.ts";
import { incidentRow } from "./incident-row.tsx";

const LATEST = 100;

export function IncidentsPage(): VNode {
  const { body, error } = useCurrent<IncidentRecord[]>(`/incidents?limit=${LATEST}`, ["incident"]);
  const closed = body?.filter(({ state }) => state === "closed");
  return (
    <>
      <PageHead title="Incidents" about="Faults of many nodes that have one cause. Repairs of those nodes wait." />
      <Panel title="Open">
        <Listing of={useSiteWork().openIncidents} empty="No incident is open.">
          {incidentRow}
        </Listing>
      </Panel>
      <Panel title="Closed">
        <Listing of={{ body: closed, error }} empty="No incident has been closed yet.">
          {incidentRow}
        </Listing>
        {body?.length === LATEST && <p class="footnote">Only the latest {LATEST} incidents are listed.</p>}
      </Panel>
    </>
  );
}
