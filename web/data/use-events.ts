// The events that match a query, newest first, kept up to date. The head does all the matching.

import { useEffect, useMemo, useState } from "preact/hooks";
import { messageOf } from "../../src/base/errors.ts";
import type { EventQuery, EventRecord } from "../../src/contracts/api.ts";
import { queryString, request } from "./api.ts";
import { useSite } from "./live.ts";
import { useResource } from "./use-resource.ts";

export const MAX_EVENTS = 2000;
/** A storm of events costs one request in this time. */
const GATHER_MS = 400;

export interface EventLog {
  readonly events?: readonly EventRecord[];
  readonly error?: string;
  /** Absent when there is nothing older, or no room for it. */
  readonly loadOlder?: () => void;
}

export function useEvents(query: Pick<EventQuery, "node" | "type" | "severity" | "since">, pageSize: number): EventLog {
  const arrivals = useArrivals([query.type ?? ""]);
  const [, redraw] = useState({});
  const path = `/events${queryString({ ...query, limit: pageSize })}`;
  const newest = useResource<EventRecord[]>(path, [arrivals]);
  const log = useMemo(() => ({ events: [] as EventRecord[], complete: false, paged: false, error: "" }), [path]);

  useMemo(() => {
    const page = newest.body ?? [];
    const joint = log.paged ? log.events.findIndex((event) => event.id === page[0]?.id) : -1;
    // Older pages stay only while the newest one still joins them, so that the list never has a hole.
    const older = joint === -1 ? [] : log.events.slice(joint + 1);
    if (joint === -1) Object.assign(log, { complete: page.length < pageSize, paged: false });
    log.events = [...page.toReversed(), ...older].slice(0, MAX_EVENTS);
  }, [log, newest.body]);

  async function loadOlder(): Promise<void> {
    const before = log.events.at(-1)?.id;
    log.paged = true;
    try {
      const page = await request<EventRecord[]>(`${path}&before=${before}`);
      if (log.events.at(-1)?.id !== before) return;
      Object.assign(log, {
        events: [...log.events, ...page.toReversed()],
        complete: page.length < pageSize,
        error: "",
      });
    } catch (error) {
      log.error = messageOf(error);
    }
    redraw({});
  }

  if (!newest.body) return { error: newest.error };
  const more = !log.complete && log.events.length < MAX_EVENTS;
  return { events: log.events, error: newest.error ?? log.error, loadOlder: more ? loadOlder : undefined };
}

/** The newest of several types together. A caller must always give as many types. */
export function useLatestEvents(types: readonly string[], count: number, node?: string): EventLog {
  const logs = types.map((type) => useEvents({ node, type }, count));
  const error = logs.find((log) => log.error)?.error;
  if (logs.some((log) => !log.events)) return { error };
  const events = logs.flatMap((log) => log.events ?? []).sort((a, b) => b.time.localeCompare(a.time) || b.id - a.id);
  return { events: events.slice(0, count), error };
}

/** A number that grows soon after new events arrive whose type starts like one of these. */
export function useArrivals(types: readonly string[]): number {
  const { feed } = useSite();
  const [arrivals, setArrivals] = useState(0);
  useEffect(() => {
    let timer: number | undefined;
    const stop = feed.event.listen((event) => {
      if (!types.some((type) => event?.type.startsWith(type))) return;
      timer ??= window.setTimeout(() => {
        timer = undefined;
        setArrivals((count) => count + 1);
      }, GATHER_MS);
    });
    return () => {
      stop();
      clearTimeout(timer);
    };
  }, [feed, types.join()]);
  return arrivals;
}
