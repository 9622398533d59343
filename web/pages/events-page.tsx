// The record of what happened and what was done, with filters.

import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { parseDuration } from "../../src/base/units.ts";
import { Choice } from "../components/choice.tsx";
import { EventList } from "../components/event-list.tsx";
import { TextFilter } from "../components/fields.tsx";
import { PageTitle, Placeholder } from "../components/panel.tsx";
import { useCell } from "../data/cell.ts";
import { formatNumber } from "../data/format.ts";
import { useSite } from "../data/live.ts";
import { MAX_EVENTS, useEvents } from "../data/use-events.ts";
import { changeQuery, place } from "../frame/location.ts";

const PAGE_SIZE = 100;
const TYPES = [
  "check",
  "repair",
  "operator",
  "incident",
  "heat",
  "power",
  "maintenance",
  "plugin",
  "rollout",
  "inventory",
  "node",
  "agent",
  "batch",
  "head",
  "log",
  "bmc",
  "mail",
  "notify",
];
const SEVERITIES = [
  ["", "Any"],
  ["warning", "Warning or worse"],
  ["critical", "Critical"],
] as const;
const PERIODS = [
  ["", "Any time"],
  ["15m", "Last 15 minutes"],
  ["1h", "Last hour"],
  ["1d", "Last day"],
  ["1w", "Last week"],
] as const;

export function EventsPage(): VNode {
  const { now } = useSite();
  const { query } = useCell(place);
  const severity = SEVERITIES.find(([value]) => value === query.severity)?.[0] || undefined;
  const period = PERIODS.find(([value]) => value === query.since)?.[0] ?? "";
  // The period starts when it is chosen and stays put, so that rows do not vanish under the reader.
  const since = useMemo(() => {
    const length = parseDuration(period);
    return length === undefined ? undefined : new Date(now - length).toISOString();
  }, [period]);
  const log = useEvents({ node: query.node, type: query.type, severity, since }, PAGE_SIZE);
  const filtered = Boolean(query.node || query.type || severity || since);
  const types = new Set([...TYPES, ...(log.events ?? []).map((event) => event.type)]);

  return (
    <>
      <PageTitle title="Events" />
      <section class="panel" aria-label="Events">
        <div class="panel-head filters">
          <TextFilter label="Nodes" name="node" value={query.node} example="n[01-16]" />
          <TextFilter label="Type" name="type" value={query.type} example="repair" list="event-types" />
          <datalist id="event-types">
            {[...types].sort().map((type) => (
              <option key={type} value={type} />
            ))}
          </datalist>
          <Choice
            label="Severity"
            value={severity ?? ""}
            options={SEVERITIES}
            onChange={(value) => changeQuery({ severity: value })}
          />
          <Choice label="Time" value={period} options={PERIODS} onChange={(value) => changeQuery({ since: value })} />
          {filtered && <a href="#/events">Clear filters</a>}
        </div>
        <EventList log={log} empty={filtered ? "No event matches these filters." : undefined} />
        {log.loadOlder && (
          <button type="button" class="more" onClick={log.loadOlder}>
            Load older events
          </button>
        )}
        {(log.events?.length ?? 0) >= MAX_EVENTS && (
          <Placeholder>
            These are the newest {formatNumber(MAX_EVENTS)}. Narrow the filters, or use <code>drover events</code>.
          </Placeholder>
        )}
      </section>
    </>
  );
}
