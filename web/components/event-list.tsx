// Events as rows.

import type { VNode } from "preact";
import { queryString } from "../data/api.ts";
import { type EventLog, useLatestEvents } from "../data/use-events.ts";
import { nodeLink } from "../frame/location.ts";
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
          <li key={event.id}>
            <Mark status={event.severity} />
            <Time time={event.time} />
            <code>{event.type}</code>
            <p>
              {event.node !== null && !hideNode && <a href={nodeLink(event.node)}>{event.node}</a>}{" "}
              <Prose text={event.message} />
              {event.actor !== null && !event.message.startsWith(event.actor) && (
                <span class="muted"> (by {event.actor})</span>
              )}
            </p>
          </li>
        ))}
      </ol>
    </>
  );
}
