// What waits for a person: open incidents, and nodes that are held.

import type { VNode } from "preact";
import { Hostlist } from "../../components/hostlist.tsx";
import { Listing, Panel } from "../../components/panel.tsx";
import { Mark } from "../../components/status.tsx";
import { formatNumber } from "../../data/format.ts";
import { useSiteWork } from "../../data/site-work.ts";
import { incidentRow } from "../incidents/incident-row.tsx";

export function OpenIncidents(): VNode | null {
  const { openIncidents } = useSiteWork();
  if (!openIncidents.body?.length) return null;
  return (
    <Panel title="Open incidents" tools={<a href="#/incidents">All incidents</a>}>
      <Listing of={openIncidents}>{incidentRow}</Listing>
    </Panel>
  );
}

export function HeldNodes(): VNode | null {
  const held = useSiteWork().repairs.body?.nodes.filter((repair) => repair.held) ?? [];
  if (held.length === 0) return null;
  return (
    <section class="notice banner is-held" aria-label="Held nodes">
      <Mark status="held" />
      <p>
        <strong>Held for a person{held.length > 1 && ` (${formatNumber(held.length)})`}:</strong>{" "}
        <Hostlist names={held.map(({ node }) => node)} />
      </p>
      <a href="#/repairs">See what was tried</a>
    </section>
  );
}
