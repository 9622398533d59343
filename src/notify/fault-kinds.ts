// Which events begin a lasting fault, and which end it. Any other event just passes.

import type { EventRecord } from "../contracts/api.ts";

export type Happening = Pick<EventRecord, "time" | "node" | "type" | "severity" | "message" | "check">;

export interface FaultKind {
  /** From one of these to another is news. */
  readonly begins: readonly string[];
  readonly ends: string;
  /** These end it too, and are also told in their own right. */
  readonly alsoEnds?: readonly string[];
  title(event: Happening): string;
  /** The head does not hold it, so nothing would tell that a restart has ended it. */
  readonly lapses?: boolean;
  /** The head holds only that it stands, and not which of `begins` it has come to. */
  readonly escalates?: boolean;
  /** A node has one such fault, whatever check its events name. */
  readonly ignoresCheck?: boolean;
  /** Said of one that has ended without its event. */
  readonly gone?: string;
}

export const CHECK: FaultKind = {
  begins: ["check.failed", "check.warning", "check.unknown"],
  ends: "check.cleared",
  // The findings of one piece of equipment, such as `snmp:ups1:power` and `snmp:ups1:battery`, belong together.
  title: ({ node, check }) => (node === null ? check?.split(":").slice(0, 2).join(":") : check) ?? "check",
};

export const SILENT: FaultKind = {
  begins: ["agent.silent", "agent.dead", "node.dead"],
  ends: "agent.returned",
  title: () => "agent.silent",
  escalates: true,
};

export const INCIDENT: FaultKind = {
  begins: ["incident.opened"],
  ends: "incident.closed",
  title: () => "incident",
  gone: "the incident is closed",
};

/** The messages of a plugin, or of a maintenance, all start with its kind and name. */
function firstTwoWords({ message }: Happening): string {
  return message.split(" ", 2).join(" ");
}

const FAULT_KINDS: readonly FaultKind[] = [
  CHECK,
  SILENT,
  INCIDENT,
  { begins: ["batch.unreadable"], ends: "batch.readable", title: () => "batch.unreadable" },
  { begins: ["archive.stopped"], ends: "archive.resumed", title: () => "archive.stopped", lapses: true },
  { begins: ["notify.failed"], ends: "notify.recovered", title: () => "notify.failed", lapses: true },
  {
    begins: ["plugin.failed", "plugin.disabled"],
    ends: "plugin.recovered",
    title: firstTwoWords,
    lapses: true,
  },
  {
    begins: ["repair.held"],
    ends: "repair.released",
    alsoEnds: ["operator.release", "operator.resume", "operator.reboot", "repair.cancelled", "repair.taken-over"],
    title: () => "repair.held",
    ignoresCheck: true,
    gone: "it is no longer held",
  },
  { begins: ["repair.paused"], ends: "repair.unpaused", title: () => "repair.paused", gone: "repairs go on" },
  { begins: ["head.cut-off"], ends: "head.reconnected", title: () => "head.cut-off", gone: "the head hears the site" },
  {
    begins: ["heat.hot", "heat.held-back", "heat.stopped", "heat.shutdown"],
    ends: "heat.over",
    alsoEnds: ["heat.called-off"],
    title: () => "heat",
    lapses: true,
  },
  { begins: ["heat.blind"], ends: "heat.watching", title: () => "heat.blind", lapses: true },
  {
    begins: ["power.failed", "power.by-hand"],
    ends: "power.mended",
    alsoEnds: ["power.up", "power.off", "power.cancelled"],
    title: () => "power",
    lapses: true,
  },
  {
    begins: ["maintenance.overdue"],
    ends: "maintenance.over",
    alsoEnds: ["maintenance.ended", "maintenance.cancelled"],
    title: firstTwoWords,
    lapses: true,
  },
];

export function kindOf(type: string): FaultKind | undefined {
  return FAULT_KINDS.find(({ begins, ends }) => ends === type || begins.includes(type));
}

export function kindsAlsoEndedBy(type: string): FaultKind[] {
  return FAULT_KINDS.filter(({ alsoEnds }) => alsoEnds?.includes(type));
}
