// What Drover is doing about a node: the incidents that cover it, its power, and its ladder.

import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { expandHostlist } from "../../../src/base/hostlist.ts";
import { Ladder, PhaseBadge } from "../../components/ladder.tsx";
import { Panel } from "../../components/panel.tsx";
import { Prose } from "../../components/prose.tsx";
import { useSiteWork } from "../../data/site-work.ts";
import { nameOf } from "../incidents/incident-row.tsx";

export function Repair({ node: { name } }: { node: { name: string } }): VNode | null {
  const { repairs, power, openIncidents } = useSiteWork();
  const repair = repairs.body?.nodes.find(({ node }) => node === name);
  const switching = power.body?.nodes.find(({ node }) => node === name);
  const incidents = useMemo(
    () => (openIncidents.body ?? []).filter(({ suspended }) => suspended && expandHostlist(suspended).includes(name)),
    [openIncidents.body, name],
  );
  const climbing = repair && repair.ladder.length > 0;
  if (!climbing && !switching && incidents.length === 0) return null;
  return (
    <Panel title="Repair" tools={repair && <PhaseBadge repair={repair} />}>
      <ul class="rows">
        {incidents.map((incident) => (
          <li key={incident.id}>
            Its repairs are suspended by <a href={`#/incidents/${incident.id}`}>{nameOf(incident)}</a>
          </li>
        ))}
        {switching && (
          <li>
            <a href="#/power">Power</a>: <Prose text={switching.explanation} />{" "}
            {switching.actor && <span class="muted">(by {switching.actor})</span>}
          </li>
        )}
        {climbing && (
          <li class="item">
            <Ladder repair={repair} />
          </li>
        )}
      </ul>
    </Panel>
  );
}
