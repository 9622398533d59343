// Turns the InfiniteHBD trace, the faults of a real cluster of 400 GPU nodes, into a scenario's moves.

import * as z from "zod";
import type { FaultName, Move } from "./scenario.ts";

const traceEvent = z.object({
  node_id: z.string(),
  /** In days. */
  event_time: z.number(),
  event_type: z.enum(["fault_start", "fault_end"]),
  fault_type: z.object({ Class: z.string(), Desc: z.string() }),
});
type TraceEvent = z.infer<typeof traceEvent>;

const DAY_MS = 86_400_000;

/** The trace does not say what would have cured a fault. The first that matches is taken. */
const LIKENESSES: readonly (readonly [RegExp, FaultName])[] = [
  [/^GPU: .*xid/, "gpuStuck"],
  [/^GPU: .*(Lost|width|unknow|Timeout)/, "gpuLost"],
  [/^GPU: /, "gpuBroken"],
  [/^NIC: .*Lost/, "adapterHung"],
  [/^NIC: /, "linkSlow"],
  [/Cable|cables/, "linkFlap"],
  [/^(Fan|Power Supply|Motherboard)/, "fanStopped"],
  [/^Stress Test/, "slowMemory"],
  [/^System Crash/, "frozen"],
  [/^File System/, "staleMount"],
];
/** A third of the faults have no known cause, and get these in turn. */
const UNKNOWN: readonly FaultName[] = [
  "sshdWedged",
  "frozen",
  "sshdDead",
  "badDimm",
  "tmpFull",
  "deadBoard",
  "runaway",
];

/**
 * The order of events is kept, and a stretch in which none happens is cut to `longestGapMs`. Where the trace says that
 * a fault has ended, it is gone, and an operator releases the node.
 */
export function movesOfTrace(json: unknown, longestGapMs: number): Move[] {
  const events = z.array(traceEvent).parse(json);
  const nodes = [...new Set(events.map(({ node_id }) => node_id))];
  const timed = shortenGaps(events, longestGapMs);
  const endMs = timed.at(-1)?.atMs ?? 0;
  const moves: Move[] = [];
  for (const [index, event] of timed.entries()) {
    const { atMs } = event;
    const node = nodes.indexOf(event.node_id);
    if (event.event_type === "fault_end") {
      moves.push({ atMs: atMs + 1000, act: "release", node, lastsMs: 0 });
      continue;
    }
    const end = timed.slice(index).find((later) => later.event_type === "fault_end" && isSameFault(event, later));
    moves.push({ atMs, act: likenessOf(event, index), node, lastsMs: (end?.atMs ?? endMs) - atMs });
  }
  return moves;
}

function shortenGaps(events: readonly TraceEvent[], longestGapMs: number): (TraceEvent & { atMs: number })[] {
  let atMs = 0;
  let lastDay = 0;
  return events
    .toSorted((a, b) => a.event_time - b.event_time)
    .map((event) => {
      atMs += Math.min(Math.round((event.event_time - lastDay) * DAY_MS), longestGapMs);
      lastDay = event.event_time;
      return { ...event, atMs };
    });
}

function isSameFault(a: TraceEvent, b: TraceEvent): boolean {
  return a.node_id === b.node_id && describe(a) === describe(b);
}

function describe({ fault_type }: TraceEvent): string {
  return `${fault_type.Class}: ${fault_type.Desc}`;
}

function likenessOf(event: TraceEvent, index: number): FaultName {
  const known = LIKENESSES.find(([pattern]) => pattern.test(describe(event)));
  return known?.[1] ?? (UNKNOWN[index % UNKNOWN.length] as FaultName);
}
