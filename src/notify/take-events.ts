// Sorts events into topics: which begin a fault, end one, say what Drover did about one, or just pass. Pure.

import { withoutIncidentName } from "../contracts/incident-events.ts";
import { CHECK, type FaultKind, type Happening, INCIDENT, kindOf, kindsAlsoEndedBy, SILENT } from "./fault-kinds.ts";
import type { Alert, Topic, Topics } from "./topic.ts";

interface Draft {
  readonly topic: Topic;
  readonly faults: Map<string, Alert>;
  readonly passing: Alert[];
}

const LAPSE_MS = 86_400_000;
// Nodes name their own checks and event types.
const MAX_TOPICS = 5000;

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

/** These may come after their fault has ended, or concern a warning, so they prove no failing check. */
const STEPS = ["repair.step", "repair.step-failed", "repair.ending-jobs", "repair.limit"];
/** The repair engine names these as if they were checks. */
const HUNG = "hung";
const NO_CHECKS = ["verification", "operator", "maintenance", "heat", "power"];

/** They bring an incident's message up to date, which alone is no news. */
const INCIDENT_STATES = ["incident.grew", "incident.recovering", "incident.relapsed"];
const INCIDENT_ACTIONS = ["incident.acknowledged", "incident.partition-paused", "incident.would-pause"];

/** Topics that the events do not touch stay the same objects. */
export function takeEvents(topics: Topics, events: readonly Happening[]): Topics {
  const drafts = new Drafts(topics);
  for (const event of events) {
    for (const ended of kindsAlsoEndedBy(event.type)) endFault(drafts, ended, event);
    const kind = kindOf(event.type);
    if (kind?.ends === event.type) endFault(drafts, kind, event);
    else if (kind) beginFault(drafts, kind, event);
    else if (!noteAction(drafts, event) && !noteIncident(drafts, event)) pass(drafts, event);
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
  const alert = alertOf(kind.ignoresCheck ? { ...event, check: null } : event);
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
  const fault = faults?.get(keyOf(kind.ignoresCheck ? { ...event, check: null } : event));
  if (!fault || fault.ended) return;
  const action = fault.action?.type === "repair.drained" ? fault.action : undefined;
  faults?.set(fault.key, { ...fault, action, ended: { at: Date.parse(event.time), message: event.message } });
}

/** False if it concerns no fault that is known here. */
function noteAction(drafts: Drafts, event: Happening): boolean {
  const { node, check, type, message } = event;
  const isStep = STEPS.includes(type);
  if (node === null || !(isStep || ACTIONS.has(type)) || NO_CHECKS.includes(check ?? "")) return false;
  const action = { type, words: ACTIONS.get(type) ?? message };
  if (check === HUNG) {
    const faults = drafts.open(SILENT.ends, SILENT.title(event))?.faults;
    const fault = faults?.get(keyOf({ node, check: null }));
    if (!fault || fault.ended) return false;
    faults?.set(fault.key, { ...fault, action });
    return true;
  }
  if (check !== null && !isStep && !drafts.open(CHECK.ends, check)?.faults.has(keyOf(event))) {
    // A node's report can overtake the event of the check that failed.
    beginFault(drafts, CHECK, { ...event, type: "check.failed", severity: "critical" });
  }
  let noted = false;
  for (const title of check === null ? drafts.titles(CHECK.ends) : [check]) {
    const faults = drafts.open(CHECK.ends, title)?.faults;
    const fault = faults?.get(keyOf({ node, check: title }));
    // A failure to resume must not hide in a notice of recovery.
    if (fault?.type !== "check.failed" || (fault.ended && (isStep || type === "repair.failed"))) continue;
    faults?.set(fault.key, { ...fault, action });
    noted = true;
  }
  return noted;
}

/** False if it is no news of an incident that is known here. */
function noteIncident(drafts: Drafts, event: Happening): boolean {
  const { type, message } = event;
  if (!type.startsWith("incident.")) return false;
  const faults = drafts.open(INCIDENT.ends, INCIDENT.title(event))?.faults;
  const fault = faults?.get(keyOf(event));
  if (!faults || !fault || fault.ended) return false;
  if (INCIDENT_STATES.includes(type)) {
    faults.set(fault.key, { ...fault, message });
  } else if (type === "incident.spread") {
    faults.set(fault.key, { ...fault, message, revision: (fault.revision ?? 0) + 1, acknowledged: false });
  } else if (INCIDENT_ACTIONS.includes(type)) {
    const acknowledged = fault.acknowledged || type === "incident.acknowledged";
    faults.set(fault.key, { ...fault, acknowledged, action: { type, words: withoutIncidentName(message) } });
  } else {
    return false;
  }
  return true;
}

function pass(drafts: Drafts, event: Happening): void {
  // A node's repeats are counted, but two notices about the site are two things.
  const key = event.node === null ? `${keyOf(event)} ${event.message}` : keyOf(event);
  drafts.open("passing", event.type)?.passing.push({ ...alertOf(event), key, count: 1 });
}
