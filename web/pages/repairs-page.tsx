// Every node that Drover is working on or holds, and the limits that it works within.

import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { formatDuration } from "../../src/base/units.ts";
import type { NodeRepair, RepairStatus } from "../../src/contracts/repair.ts";
import { RecentEvents } from "../components/event-list.tsx";
import { NodeFilter } from "../components/fields.tsx";
import { Hostlist } from "../components/hostlist.tsx";
import { Ladder, PhaseBadge } from "../components/ladder.tsx";
import { DrainBudget, Limit, RepairMode } from "../components/limits.tsx";
import { Fetching, Listing, PageHead, Panel } from "../components/panel.tsx";
import { PauseRepairs } from "../components/pause.tsx";
import { Prose } from "../components/prose.tsx";
import { Release } from "../components/release.tsx";
import { useVerificationRuns, VerificationRuns } from "../components/verification-runs.tsx";
import { useCell } from "../data/cell.ts";
import { formatNodeCount } from "../data/format.ts";
import { useSite } from "../data/live.ts";
import { type Group, groupBy, searchNodes } from "../data/nodes.ts";
import { HEAD, mostActiveFirst } from "../data/repairs.ts";
import { useSiteWork } from "../data/site-work.ts";
import { place } from "../frame/location.ts";

export function RepairsPage(): VNode {
  const { repairs } = useSiteWork();
  const { body } = repairs;
  return (
    <>
      <PageHead title="Repairs" about={body && `${formatNodeCount(body.nodes.length)} in Drover's care`}>
        {body?.paused === null && <PauseRepairs />}
      </PageHead>
      <Fetching of={repairs} />
      {body && (
        <>
          <div class="stats limits">
            <RepairMode />
            <DrainBudget />
            <Rate label="Reboots" rate={body.reboots} />
            <Rate label="Power cycles" rate={body.powerCycles} />
          </div>
          <RepairLists all={body.nodes} />
        </>
      )}
      <LatestRuns />
      <RecentEvents title="What was done" types={["repair", "operator.reboot", "operator.release"]} />
    </>
  );
}

function LatestRuns(): VNode | null {
  const runs = useVerificationRuns();
  if (runs.length === 0) return null;
  return (
    <Panel title="Latest verification jobs">
      <VerificationRuns runs={runs} />
    </Panel>
  );
}

function Rate({ label, rate: { used, limit, withinMs } }: { label: string; rate: RepairStatus["reboots"] }): VNode {
  const rule = `In the last ${formatDuration(withinMs)}.`;
  return <Limit label={label} used={used} limit={limit} rule={rule} spent="further ones wait." />;
}

function RepairLists({ all }: { all: readonly NodeRepair[] }): VNode {
  const { nodes } = useSite();
  const { find = "" } = useCell(place).query;
  const { found, error } = useMemo(() => searchNodes(nodes, find), [nodes, find]);
  const wanted = new Set(found.map(({ name }) => name));
  const shown = find ? all.filter(({ node }) => wanted.has(node)) : all;
  const held = shown.filter((repair) => repair.held);
  const others = mostActiveFirst(shown.filter((repair) => !repair.held));
  const heldNodes = held.map(({ node }) => node).filter((node) => node !== HEAD);
  const releaseAll = heldNodes.length > 1 && (
    <Release label={`Release ${formatNodeCount(heldNodes.length)}`} nodes={heldNodes} />
  );
  return (
    <>
      {(all.length > 0 || find) && (
        <div class="tools">
          <NodeFilter />
          {find && <span class="muted">{error ?? `${shown.length} of ${formatNodeCount(all.length)}`}</span>}
        </div>
      )}
      {held.length > 0 && (
        <Panel title="Held for a person" tools={releaseAll}>
          <Listing of={{ body: alike(held) }}>{row}</Listing>
        </Panel>
      )}
      <Panel title="Under way" tools={others.length > 0 && <span class="muted">{formatNodeCount(others.length)}</span>}>
        <Listing of={{ body: alike(others) }} empty={find ? "No node matches." : "No repair is under way."}>
          {row}
        </Listing>
      </Panel>
    </>
  );
}

/** An outage puts hundreds of nodes in one state. Held nodes are released singly, so each keeps its row. */
function alike(repairs: readonly NodeRepair[]): Group<NodeRepair>[] {
  return groupBy(repairs, ({ node, ...state }) => (state.held ? node : state));
}

function row(group: Group<NodeRepair>): VNode {
  const [repair] = group;
  const { node, held, reason, explanation } = repair;
  return (
    <li key={node} class="item">
      <div class="item-head">
        <Hostlist names={group.map((member) => member.node)} />
        <PhaseBadge repair={repair} />
        <span class="muted">{reason?.replace(/^drover: /, "")}</span>
        <div class="tools">
          {group.length > 1 && <span class="muted">{formatNodeCount(group.length)}</span>}
          {held && <Release label={`Release ${node === HEAD ? "the head" : node}`} nodes={[node]} />}
        </div>
      </div>
      <p>
        <Prose text={explanation} />
      </p>
      <Ladder repair={repair} />
    </li>
  );
}
