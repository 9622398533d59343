// Sorts events into topics: which begin a fault, end one, say what Drover did about one, or just pass. Pure.

import type { EventRecord } from "../contracts/api.ts";
import type { Alert, Topic, Topics } from "./topic.ts";

export type Happening = Pick<EventRecord, "time" | "node" | "type" | "severity" | "message" | "check">;

interface Draft {
  readonly topic: Topic;
  readonly faults: Map<string, Alert>;
  readonly passing: Alert[];
}

interface FaultKind {
  readonly begins: readonly string[];
  readonly ends: string;
  title(event: Happening): string;
  /** The head does not hold it, so nothing would tell that a restart has ended it. */
  readonly lapses?: boolean;
}

const LAPSE_MS = 86_400_000;
// Nodes name their own checks and event types.
const MAX_TOPICS = 5000;

const CHECK: FaultKind = {
  begins: ["check.failed", "check.warning", "check.unknown"],
  ends: "check.cleared",
  // The findings of one piece of equipment, such as `snmp:ups1:power` and `snmp:ups1:battery`, belong together.
  title: ({ node, check }) => (node === null ? check?.split(":").slice(0, 2).join(":") : check) ?? "check",
};

const FAULT_KINDS: readonly FaultKind[] = [
  CHECK,
  { begins: ["agent.silent"], ends: "agent.returned", title: () => "agent.silent" },
  { begins: ["batch.unreadable"], ends: "batch.readable", title: () => "batch.unreadable" },
  { begins: ["notify.failed"], ends: "notify.recovered", title: () => "notify.failed", lapses: true },
  {
    begins: ["plugin.failed"],
    ends: "plugin.recovered",
    // Both messages start with the plugin's kind and name.
    title: ({ message }) => message.split(" ", 2).join(" "),
    lapses: true,
  },
];

/** Words that are alike for all nodes; undefined where the event's own say more. */
const ACTIONS: ReadonlyMap<string, string | undefined> = new Map([
  ["repair.drained", "drained"],
  ["repair.would-drain", "not drained: observe mode"],
  ["repair.over-budget", "NOT DRAINED: over budget (repair.max_drained)"],
  ["repair.left-alone", undefined],
  ["repair.failed", undefined],
  ["repair.cancelled", undefined],
  ["repair.resumed", "resumed"],
]);

function kindOf(type: string): FaultKind | undefined {
  return FAULT_KINDS.find(({ begins, ends }) => ends === type || begins.includes(type));
}

/** The type of the event that ends a fault which began with this type. */
export function endingOf(type: string): string | undefined {
  return kindOf(type)?.ends;
}

/** Topics that the events do not touch stay the same objects. */
export function takeEvents(topics: Topics, events: readonly Happening[]): Topics {
  const drafts = new Drafts(topics);
  for (const event of events) {
    const kind = kindOf(event.type);
    if (kind?.ends === event.type) endFault(drafts, kind, event);
    else if (kind) beginFault(drafts, kind, event);
    else if (!ACTIONS.has(event.type) || !noteAction(drafts, event)) pass(drafts, event);
  }
  return drafts.finish();
}

class Drafts {
  private readonly opened = new Map<string, Draft>();
  private readonly topics: Map<string, Topic>;

  constructor(topics: Topics) {
    this.topics = new Map(topics);
  }

  /** Undefined when there is no room for another topic. */
  open(family: string, title: string): Draft | undefined {
    const id = `${family} ${title}`;
    if (!this.topics.has(id) && this.topics.size < MAX_TOPICS) {
      this.topics.set(id, { title, faults: [], passing: [], threads: [] });
    }
    const topic = this.topics.get(id);
    if (topic && !this.opened.has(id)) {
      const faults = new Map(topic.faults.map((fault) => [fault.key, fault]));
      this.opened.set(id, { topic, faults, passing: [...topic.passing] });
    }
    return this.opened.get(id);
  }

  titles(family: string): string[] {
    return [...this.topics].filter(([id]) => id.startsWith(`${family} `)).map(([, { title }]) => title);
  }

  finish(): Topics {
    for (const [id, { topic, faults, passing }] of this.opened) {
      this.topics.set(id, { ...topic, faults: [...faults.values()], passing });
    }
    return this.topics;
  }
}

function keyOf({ node, check }: Pick<Happening, "node" | "check">): string {
  return `${node ?? ""} ${check ?? ""}`;
}

function alertOf(event: Happening): Alert {
  const { node, check, type, severity, message } = event;
  return { key: keyOf(event), node, check, type, severity, message, since: Date.parse(event.time) };
}

function beginFault(drafts: Drafts, kind: FaultKind, event: Happening): void {
  const faults = drafts.open(kind.ends, kind.title(event))?.faults;
  const alert = alertOf(event);
  const known = faults?.get(alert.key);
  const standing = known?.ended ? undefined : known;
  faults?.set(alert.key, {
    ...alert,
    since: standing?.since ?? alert.since,
    // A node that fails again before it is resumed is still drained, and no new event says so.
    action: known?.action?.type === "repair.resumed" ? undefined : known?.action,
    lapsesAt: kind.lapses ? alert.since + LAPSE_MS : undefined,
  });
}

function endFault(drafts: Drafts, kind: FaultKind, event: Happening): void {
  const faults = drafts.open(kind.ends, kind.title(event))?.faults;
  const fault = faults?.get(keyOf(event));
  if (!fault || fault.ended) return;
  const action = fault.action?.type === "repair.drained" ? fault.action : undefined;
  faults?.set(fault.key, { ...fault, action, ended: { at: Date.parse(event.time), message: event.message } });
}

/** False if it concerns no fault that is known here. */
function noteAction(drafts: Drafts, event: Happening): boolean {
  const { node, check, type, message } = event;
  if (node === null) return false;
  if (check !== null && !drafts.open(CHECK.ends, check)?.faults.has(keyOf(event))) {
    // A node's report can overtake the event of the check that failed.
    beginFault(drafts, CHECK, { ...event, type: "check.failed", severity: "critical" });
  }
  let noted = false;
  for (const title of check === null ? drafts.titles(CHECK.ends) : [check]) {
    const faults = drafts.open(CHECK.ends, title)?.faults;
    const fault = faults?.get(keyOf({ node, check: title }));
    // A failure to resume must not hide in a notice of recovery.
    if (fault?.type !== "check.failed" || (fault.ended && type === "repair.failed")) continue;
    faults?.set(fault.key, { ...fault, action: { type, words: ACTIONS.get(type) ?? message } });
    noted = true;
  }
  return noted;
}

function pass(drafts: Drafts, event: Happening): void {
  // A node's repeats are counted, but two notices about the site are two things.
  const key = event.node === null ? `${keyOf(event)} ${event.message}` : keyOf(event);
  drafts.open("passing", event.type)?.passing.push({ ...alertOf(event), key, count: 1 });
}
