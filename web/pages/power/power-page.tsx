// The heat watch, and the nodes that are off or being switched.

import type { VNode } from "preact";
import type { NodePower } from "../../../src/contracts/power.ts";
import { DialogButton } from "../../components/action.tsx";
import { RecentEvents } from "../../components/event-list.tsx";
import { Hostlist } from "../../components/hostlist.tsx";
import { Fetching, Listing, PageHead, Panel } from "../../components/panel.tsx";
import { Prose } from "../../components/prose.tsx";
import { Badge } from "../../components/status.tsx";
import { Time } from "../../components/time.tsx";
import { formatNodeCount, formatNumber } from "../../data/format.ts";
import { groupBy } from "../../data/nodes.ts";
import { useSiteWork } from "../../data/site-work.ts";
import { Heat } from "./heat.tsx";
import { PowerOff, PowerOn } from "./power-dialogs.tsx";

/** In the order in which a node passes through them. */
const PHASES = {
  draining: "warning",
  "shutting-down": "held",
  off: "info",
  queued: "info",
  booting: "repairing",
  verifying: "verifying",
  failed: "critical",
} as const;
const CAUSES = { power: "on request", heat: "because of heat", maintenance: "for a maintenance" };

export function PowerPage(): VNode {
  const { power } = useSiteWork();
  return (
    <>
      <PageHead title="Heat and power">
        <DialogButton label="Power on">
          <PowerOn />
        </DialogButton>
        <DialogButton label="Power off">
          <PowerOff />
        </DialogButton>
      </PageHead>
      <Fetching of={power} />
      {power.body && (
        <>
          <Heat heat={power.body.heat} />
          <Switching nodes={power.body.nodes} />
        </>
      )}
      <RecentEvents title="What was done" types={["power", "heat", "operator.power-off", "operator.power-on"]} />
    </>
  );
}

function Switching({ nodes }: { nodes: readonly NodePower[] }): VNode {
  const phases = Object.entries(PHASES)
    .map(([phase, status]) => ({ phase, status, members: nodes.filter((node) => node.phase === phase) }))
    .filter(({ members }) => members.length > 0);
  const groups = phases
    .toSorted((a, b) => Number(b.phase === "failed") - Number(a.phase === "failed"))
    .flatMap(({ phase, status, members }) =>
      groupBy(members, ({ cause, actor, explanation }) => [cause, actor, explanation]).map((group) => ({
        phase,
        status,
        group,
      })),
    );
  return (
    <Panel
      title="Off or being switched"
      tools={nodes.length > 0 && <span class="muted">{formatNodeCount(nodes.length)}</span>}
    >
      {phases.length > 0 && (
        <ol class="progress" aria-label="Progress">
          {phases.map(({ phase, status, members }) => (
            <li key={phase} class={`is-${status}`} style={{ flexGrow: members.length }}>
              <b>{formatNumber(members.length)}</b> {phase}
            </li>
          ))}
        </ol>
      )}
      <Listing of={{ body: groups }} empty="Drover is switching no node, and keeps none off.">
        {({ phase, status, group }) => {
          const [{ node, cause, actor, since, explanation }] = group;
          return (
            <li key={node} class="item">
              <div class="item-head">
                <Hostlist names={group.map((member) => member.node)} />
                <Badge status={status} word={phase} />
                <span class="muted">
                  {cause && CAUSES[cause]} {actor && `(by ${actor})`}
                </span>
                <div class="tools muted">{since && <Time time={since} age />}</div>
              </div>
              <p>
                <Prose text={explanation} />
              </p>
            </li>
          );
        }}
      </Listing>
    </Panel>
  );
}
