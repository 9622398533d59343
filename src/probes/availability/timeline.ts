// A state over time, and how several are joined, as ARGO does it with EGI's operations profile.

import type { ProbeStatus } from "../../contracts/probes.ts";

export type State = ProbeStatus | "MISSING" | "DOWNTIME";

export interface Span {
  readonly start: number;
  /** Not part of it. */
  readonly end: number;
}

interface Change {
  readonly time: number;
  readonly state: State;
}

/** In the order of time. Before its first change, the state is MISSING. */
export type Timeline = readonly Change[];

export interface Mark {
  readonly status: ProbeStatus;
  readonly endedAt: number;
  readonly validUntil: number;
}

/** Of several states, the one that comes first here prevails. */
const ALL_NEEDED: readonly State[] = ["CRITICAL", "DOWNTIME", "MISSING", "UNKNOWN", "WARNING", "OK"];
const ONE_NEEDED: readonly State[] = ["OK", "WARNING", "CRITICAL", "UNKNOWN", "DOWNTIME", "MISSING"];

/** A result holds until the next one, or until it is no longer valid. */
export function timelineOf(found: readonly Mark[]): Timeline {
  const marks = found.toSorted((one, other) => one.endedAt - other.endedAt);
  const changes: Change[] = [];
  for (const [index, { status, endedAt, validUntil }] of marks.entries()) {
    append(changes, endedAt, status);
    const next = marks[index + 1]?.endedAt ?? Number.POSITIVE_INFINITY;
    if (validUntil < next) append(changes, Math.max(validUntil, endedAt), "MISSING");
  }
  return changes;
}

/** ARGO's AND: a service needs each of its probes. */
export function allOf(timelines: readonly Timeline[]): Timeline {
  return join(timelines, (states) => ALL_NEEDED.find((state) => states.includes(state)));
}

/** ARGO's OR: a site needs one of its services. */
export function anyOf(timelines: readonly Timeline[]): Timeline {
  return join(timelines, (states) => ONE_NEEDED.find((state) => states.includes(state)));
}

/** During a downtime, what the probes found does not count. */
export function withDowntimes(timeline: Timeline, downtimes: readonly Span[]): Timeline {
  const down: Change[] = [];
  let reach = Number.NEGATIVE_INFINITY;
  for (const { start, end } of downtimes.toSorted((one, other) => one.start - other.start)) {
    if (start <= reach) down.pop();
    reach = Math.max(reach, end);
    append(down, start, "DOWNTIME");
    append(down, reach, "MISSING");
  }
  return join([timeline, down], ([found, planned]) => (planned === "DOWNTIME" ? planned : found));
}

/** In milliseconds. They add up to the span. */
export function timeInEachState(timeline: Timeline, { start, end }: Span): Record<State, number> {
  const times = { OK: 0, WARNING: 0, CRITICAL: 0, UNKNOWN: 0, MISSING: 0, DOWNTIME: 0 };
  let since = start;
  let current: State = "MISSING";
  for (const { time, state } of timeline) {
    if (time >= end) break;
    if (time > since) {
      times[current] += time - since;
      since = time;
    }
    current = state;
  }
  times[current] += end - since;
  return times;
}

function join(timelines: readonly Timeline[], decide: (states: readonly State[]) => State | undefined): Timeline {
  const states = timelines.map((): State => "MISSING");
  const steps = timelines.flatMap((timeline, index) => timeline.map((change) => ({ ...change, index })));
  const changes: Change[] = [];
  for (const { time, state, index } of steps.sort((one, other) => one.time - other.time)) {
    states[index] = state;
    append(changes, time, decide(states) ?? "MISSING");
  }
  return changes;
}

function append(changes: Change[], time: number, state: State): void {
  if (changes.at(-1)?.state !== state) changes.push({ time, state });
}
