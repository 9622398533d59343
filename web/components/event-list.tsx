// Events as rows.

import type { VNode } from "preact";
import type { EventRecord } from "../../src/contracts/api.ts";
import { incidentOfCheck } from "../../src/contracts/incident-events.ts";
import { queryString } from "../data/api.ts";
import { type EventLog, useLatestEvents } from "../data/use-events.ts";
import { Hostlist } from "./hostlist.tsx";
import { Notice, Panel, Placeholder } from "./panel.tsx";
import { Prose } from "./prose.tsx";
import { Mark } from "./status.tsx";
import { Time } from "./time.tsx";

const RECENT = 8;

/** The link leads to all events of the first type. */
export function RecentEvents({ title, types }: { title: string; types: readonly string[] }): VNode {
  return (
    <Panel title={title} tools={<a href={`#/events${queryString({ type: types[0] })}`}>All events</a>}>
      <EventList log={useLatestEvents(types, RECENT)} />
    </Panel>
  );
}

export function EventList(props: { log: EventLog; empty?: string; hideNode?: boolean }): VNode {
  const { log, empty = "Nothing has happened yet.", hideNode } = props;
  return (
    <>
      {log.error && <Notice tone="critical">{log.error}</Notice>}
      {!log.events && !log.error && <Placeholder>Loading…</Placeholder>}
      {log.events?.length === 0 && <Placeholder>{empty}</Placeholder>}
      <ol class="rows events">
        {log.events?.map((event) => (
          <EventRow key={event.id} event={event} nodes={event.node === null || hideNode ? [] : [event.node]} />
        ))}
      </ol>
    </>
  );
}

/** `nodes` are named before the message. */
export function EventRow({ event, nodes }: { event: EventRecord; nodes: readonly string[] }): VNode {
  const { severity, time, type, message, actor, check } = event;
  const incident = check === null ? undefined : incidentOfCheck(check);
  return (
    <li>
      <Mark status={severity} />
      <Time time={time} />
      <code>{incident === undefined ? type : <a href={`#/incidents/${incident}`}>{type}</a>}</code>
      <p>
        {nodes.length > 0 && <Hostlist names={nodes} />} <Prose text={message} />
        {actor !== null && !saysWho(message, actor) && <span class="muted"> (by {actor})</span>}
      </p>
    </li>
  );
}

export function saysWho(message: string, actor: string): boolean {
  const words = message.split(/[\s:;,]+/);
  return words.some((word, index) => word === actor && (index === 0 || words[index - 1] === "by"));
}
