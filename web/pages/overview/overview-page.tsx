// The site at a glance. A site of one node is shown as that node.

import type { VNode } from "preact";
import { formatDuration } from "../../../src/base/units.ts";
import { RecentEvents } from "../../components/event-list.tsx";
import { PageHead, Panel, Placeholder } from "../../components/panel.tsx";
import { Silences } from "../../components/silences.tsx";
import { formatNodeCount } from "../../data/format.ts";
import { useSite } from "../../data/live.ts";
import { NodeSections } from "../node/node-sections.tsx";
import { Attention } from "./attention.tsx";
import { NodesPanel } from "./nodes-panel.tsx";
import { HeldNodes, OpenIncidents } from "./open-work.tsx";
import { SiteEquipment } from "./site-equipment.tsx";
import { SiteFaults, SiteSummary } from "./site-summary.tsx";

export function OverviewPage(): VNode {
  const { status, nodes } = useSite();
  const only = nodes.length === 1 ? nodes[0] : undefined;
  return (
    <>
      <PageHead
        title={status.site}
        about={`${formatNodeCount(nodes.length)}, checked every ${formatDuration(status.intervalMs)}`}
      />
      <SiteFaults />
      <HeldNodes />
      <OpenIncidents />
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
      <RecentEvents title="Recent events" types={[""]} />
    </>
  );
}
