// The site at a glance. A site of one node is shown as that node.

import type { VNode } from "preact";
import { formatDuration } from "../../../src/base/units.ts";
import { EventList } from "../../components/event-list.tsx";
import { PageTitle, Panel, Placeholder } from "../../components/panel.tsx";
import { Silences } from "../../components/silences.tsx";
import { formatNodeCount } from "../../data/format.ts";
import { useSite } from "../../data/live.ts";
import { useEvents } from "../../data/use-events.ts";
import { NodeSections } from "../node/node-sections.tsx";
import { Attention } from "./attention.tsx";
import { NodesPanel } from "./nodes-panel.tsx";
import { SiteEquipment } from "./site-equipment.tsx";
import { SiteFaults, SiteSummary } from "./site-summary.tsx";

export function OverviewPage(): VNode {
  const { status, nodes } = useSite();
  const only = nodes.length === 1 ? nodes[0] : undefined;
  return (
    <>
      <div class="page-head">
        <PageTitle title={status.site} />
        <span class="muted">
          {formatNodeCount(nodes.length)}, checked every {formatDuration(status.intervalMs)}
        </span>
      </div>
      <SiteFaults />
      {nodes.length <= 1 && <Attention />}
      {only && <NodeSections key={only.name} node={only} overview />}
      <SiteSummary />
      {nodes.length === 0 && (
        <Panel title="Nodes">
          <Placeholder>
            No node has reported yet. Run <code>drover enroll</code> on the head, then <code>drover agent</code> on each
            node.
          </Placeholder>
        </Panel>
      )}
      {nodes.length > 1 && (
        <div class="fleet">
          <Attention />
          <NodesPanel />
        </div>
      )}
      <Silences />
      <SiteEquipment />
      <RecentEvents />
    </>
  );
}

function RecentEvents(): VNode {
  return (
    <Panel title="Recent events" tools={<a href="#/events">All events</a>}>
      <EventList log={useEvents({}, 8)} />
    </Panel>
  );
}
