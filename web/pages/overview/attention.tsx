// The site's checks that do not pass, and the nodes that are in trouble or out of service.

import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Condition, NodeSummary } from "../../../src/contracts/api.ts";
import { Hostlist } from "../../components/hostlist.tsx";
import { Panel, Placeholder } from "../../components/panel.tsx";
import { Badge } from "../../components/status.tsx";
import { Time } from "../../components/time.tsx";
import { formatNodeCount } from "../../data/format.ts";
import { useSite } from "../../data/live.ts";
import { groupTroubles, isDrainedByDrover, isDrainedForCondition } from "../../data/nodes.ts";

const AT_FIRST = 8;
/** So that many failed pools do not push the nodes out of sight. */
const SITE_FAULTS = 5;
const STEP = 50;

export function Attention(): VNode | null {
  const { nodes, status } = useSite();
  // A lone node has the page to itself.
  const fleet = nodes.length > 1;
  const groups = useMemo(() => (fleet ? groupTroubles(nodes) : []), [nodes]);
  const faults = status.checks.filter((check) => check.status !== "ok");
  const [shown, setShown] = useState(AT_FIRST);
  const total = groups.flat().length;
  if (!fleet && faults.length === 0) return null;
  return (
    <Panel title="Needs attention" tools={total > 0 && <span class="muted">{formatNodeCount(total)}</span>}>
      {total + faults.length === 0 && <Placeholder>Nothing needs attention.</Placeholder>}
      <ul class="rows attention">
        {faults.slice(0, SITE_FAULTS).map((fault) => (
          <SiteTrouble key={fault.id} fault={fault} />
        ))}
        {faults.length > SITE_FAULTS && <li class="muted">{faults.length - SITE_FAULTS} more under Site checks</li>}
        {groups.slice(0, shown).map((group) => (
          <Trouble key={group[0].name} node={group[0]} names={group.map((node) => node.name)} />
        ))}
      </ul>
      {groups.length > shown && (
        <button type="button" class="more" onClick={() => setShown(shown + STEP)}>
          Show more ({formatNodeCount(groups.slice(shown).flat().length)})
        </button>
      )}
    </Panel>
  );
}

function SiteTrouble({ fault }: { fault: Condition }): VNode {
  return (
    <li>
      <div class="trouble-head">
        <b>{fault.id}</b>
        <Badge status={fault.status} />
        <span class="muted">
          <Time time={fault.since} age />
        </span>
      </div>
      <p>{fault.message}</p>
    </li>
  );
}

function outOfService(node: NodeSummary, alone: boolean): string {
  if (isDrainedForCondition(node)) return "Taken out of service by Drover";
  const example = !alone && isDrainedByDrover(node) ? ` (e.g. ${node.name})` : "";
  return `Out of service: ${node.reason}${example}`;
}

function Trouble({ node, names }: { node: NodeSummary; names: readonly string[] }): VNode {
  const alone = names.length === 1;
  const since = node.conditions[0]?.since;
  return (
    <li>
      <div class="trouble-head">
        <Hostlist names={names} />
        <Badge status={node.health} />
        <span class="muted">{alone ? since && <Time time={since} age /> : formatNodeCount(names.length)}</span>
      </div>
      {node.conditions.map(({ id, message }) => (
        <p key={id}>
          <b>{id}:</b> {message} {!alone && <span class="muted">(e.g. {node.name})</span>}
        </p>
      ))}
      {node.reason !== null && <p class="muted">{outOfService(node, alone)}</p>}
    </li>
  );
}
