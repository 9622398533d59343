// The parts of a node's page, in order. A section that has nothing to say about a node gives null.

import type { VNode } from "preact";
import type { NodeDetail, NodeSummary } from "../../../src/contracts/api.ts";
import { Notice, Placeholder } from "../../components/panel.tsx";
import { Silences } from "../../components/silences.tsx";
import { useSite } from "../../data/live.ts";
import { sourceOf } from "../../data/nodes.ts";
import { useResource } from "../../data/use-resource.ts";
import { Checks, Facts, FileSystems, LogEvents, NodeEvents, Readings } from "./details.tsx";
import { Hardware } from "./hardware.tsx";
import { NodeInventory } from "./inventory.tsx";
import { RecentJobs, RunningJobs } from "./jobs.tsx";
import { HardwareCharts, NodeCharts } from "./node-charts.tsx";
import { NodeHeader } from "./node-header.tsx";
import { NodePlugins } from "./plugins.tsx";
import { Repair } from "./repair.tsx";
import { NodeSettings } from "./settings.tsx";
import { Verification } from "./verification.tsx";
import { Vitals } from "./vitals.tsx";

interface Section {
  readonly Body: (props: { node: NodeDetail }) => VNode | null;
  /** Shares a row with a neighbour where there is room. */
  readonly half?: boolean;
  /** Also shown on the overview of a site with one node. */
  readonly overview?: boolean;
  readonly needsAgent?: boolean;
}

const SECTIONS: readonly Section[] = [
  { Body: Repair, overview: true },
  { Body: Vitals, overview: true },
  { Body: Checks, overview: true },
  { Body: Verification },
  { Body: LogEvents },
  { Body: RunningJobs },
  { Body: RecentJobs },
  { Body: NodeCharts, overview: true },
  { Body: Hardware },
  { Body: HardwareCharts },
  { Body: FileSystems, half: true },
  { Body: Facts, half: true },
  { Body: NodePlugins, needsAgent: true },
  { Body: NodeInventory, half: true, needsAgent: true },
  { Body: NodeSettings, half: true, needsAgent: true },
  { Body: NodeEvents },
  { Body: Readings },
];

export function NodeSections({ node, overview = false }: { node: NodeSummary; overview?: boolean }): VNode {
  const { now } = useSite();
  const { body, error } = useResource<NodeDetail>(`/nodes/${encodeURIComponent(node.name)}`, [node, now]);
  const source = body && sourceOf(body);
  const sections = SECTIONS.filter((section) => (section.overview || !overview) && !(section.needsAgent && source));
  return (
    <>
      <NodeHeader node={node} overview={overview} source={source} />
      {!overview && <Silences node={node.name} />}
      {error && <Notice tone="critical">This node's details could not be fetched. {error}</Notice>}
      {!body && !error && <Placeholder>Loading…</Placeholder>}
      {body && (
        <div class="sections">
          {sections.map(({ Body, half }, index) => (
            <div key={index} class={half ? "half" : undefined}>
              <Body node={body} />
            </div>
          ))}
        </div>
      )}
    </>
  );
}
