// One incident: its nodes, what it holds back, and its timeline.

import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { expandHostlist } from "../../../src/base/hostlist.ts";
import { withoutIncidentName } from "../../../src/contracts/incident-events.ts";
import type { IncidentDetail, PartitionPause } from "../../../src/contracts/incidents.ts";
import { EventRow } from "../../components/event-list.tsx";
import { Hostlist } from "../../components/hostlist.tsx";
import { DeadEnd, Fetching, Item, PageTitle, Panel, Placeholder } from "../../components/panel.tsx";
import { Badge } from "../../components/status.tsx";
import { Time } from "../../components/time.tsx";
import { formatNodeCount, formatNumber } from "../../data/format.ts";
import { useSite } from "../../data/live.ts";
import { gatherAlike } from "../../data/timeline.ts";
import { useCurrent } from "../../data/use-current.ts";
import { NodeGrid } from "../overview/node-grid.tsx";
import { IncidentActions, PausePartition, ResumePartition } from "./incident-actions.tsx";
import { INCIDENT_STATUS, nameOf } from "./incident-row.tsx";

interface Props {
  incident: IncidentDetail;
}

const PAUSE_WORDS: Readonly<Record<PartitionPause["state"], string>> = {
  pausing: "is being paused",
  paused: "is paused: no job starts in it",
  resuming: "is being resumed",
  resumed: "was paused, and is resumed",
  left: "is left as someone else set it",
};

export function IncidentPage({ id }: { id: string }): VNode {
  const fetched = useCurrent<IncidentDetail>(`/incidents/${encodeURIComponent(id)}`, ["incident", "repair"]);
  const incident = fetched.body;
  if (!incident && fetched.error) return <DeadEnd title={`Incident ${id} cannot be shown`}>{fetched.error}</DeadEnd>;
  return (
    <>
      <Fetching of={fetched} />
      {incident && (
        <>
          <Header incident={incident} />
          <div class="sections">
            <div class="half incident-nodes">
              <Nodes incident={incident} />
            </div>
            <div class="half">
              <HeldBack incident={incident} />
            </div>
          </div>
          <Timeline incident={incident} />
        </>
      )}
    </>
  );
}

function Timeline({ incident: { timeline } }: Props): VNode {
  const rows = useMemo(() => gatherAlike(timeline), [timeline]);
  return (
    <Panel title="Timeline" tools={<span class="muted">Oldest first</span>}>
      <ol class="rows events">
        {rows.map((row) => (
          <EventRow
            key={row.id}
            event={{ ...row, check: null, message: withoutIncidentName(row.message) }}
            nodes={row.nodes}
          />
        ))}
      </ol>
    </Panel>
  );
}

function Header({ incident }: Props): VNode {
  const { state, summary, openedAt, closedAt, checks, acknowledged } = incident;
  const seen = acknowledged && (
    <>
      by {acknowledged.actor} at <Time time={acknowledged.time} />
    </>
  );
  return (
    <section class={`panel node-header is-${INCIDENT_STATUS[state]}`} aria-label="Incident">
      <div class="node-title">
        <PageTitle title={nameOf(incident)} />
        <Badge status={INCIDENT_STATUS[state]} word={state} />
      </div>
      <IncidentActions incident={incident} />
      <p class="story">{summary}</p>
      <dl>
        <Item term="Opened" value={<Time time={openedAt} />} />
        <Item term="Closed" value={closedAt && <Time time={closedAt} />} />
        <Item term="Checks" value={checks.join(", ")} />
        <Item term="Acknowledged" value={seen ?? "by nobody"} />
      </dl>
    </section>
  );
}

function Nodes({ incident: { affected, involved } }: Props): VNode {
  const names = new Set(involved);
  const nodes = useSite().nodes.filter(({ name }) => names.has(name));
  const tally = `${formatNumber(affected.length)} of ${formatNumber(involved.length)} still affected`;
  return (
    <Panel title="Nodes" tools={<span class="muted">{tally}</span>}>
      {nodes.length > 0 ? <NodeGrid nodes={nodes} colouring="health" compact /> : <Placeholder>None.</Placeholder>}
    </Panel>
  );
}

function HeldBack({ incident }: Props): VNode {
  const { suspended, partitions, pausable, state } = incident;
  const names = useMemo(() => (suspended ? expandHostlist(suspended) : []), [suspended]);
  const untouched = pausable.filter((name) => !partitions.some((pause) => pause.name === name));
  const mayPause = (name: string): boolean => state !== "closed" && pausable.includes(name);
  return (
    <Panel title="Suspended and paused">
      <ul class="rows">
        <li>
          {names.length === 0 ? (
            "It suspends no repairs."
          ) : (
            <>
              Repairs are suspended on {formatNodeCount(names.length)}: <Hostlist names={names} />
            </>
          )}
        </li>
        {partitions.map(({ name, state, actor }) => (
          <li key={name} class="with-tools">
            <p>
              Partition <b>{name}</b> {PAUSE_WORDS[state]}{" "}
              <span class="muted">(paused by {actor ?? "the configuration"})</span>
            </p>
            {(state === "paused" || state === "pausing") && <ResumePartition incident={incident} partition={name} />}
            {mayPause(name) && <PausePartition incident={incident} partition={name} />}
          </li>
        ))}
        {untouched.filter(mayPause).map((name) => (
          <li key={name} class="with-tools">
            <p>
              Partition <b>{name}</b> is not paused for it
            </p>
            <PausePartition incident={incident} partition={name} />
          </li>
        ))}
      </ul>
    </Panel>
  );
}
