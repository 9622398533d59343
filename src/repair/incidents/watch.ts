// Follows incidents from their first symptom to their end, and says where repairs have to wait.

import type { Clock } from "../../base/clock.ts";
import { plural } from "../../base/text.ts";
import { formatDuration } from "../../base/units.ts";
import type { NewEvent } from "../../contracts/events.ts";
import type { IncidentBook } from "./book.ts";
import type { Layout } from "./diagnose.ts";
import { type Evidence, gather, isSame } from "./gather.ts";
import { eventOf, type Incident, involvedIn, nameOf, type Strand } from "./incident.ts";
import type { IncidentSettings } from "./settings.ts";
import { describe, nodeList, type Standing, standingOf } from "./standing.ts";
import type { Sign, Symptom, Symptoms } from "./symptoms.ts";

export interface WatchOptions {
  readonly book: Pick<IncidentBook, "live" | "newId" | "put" | "putOwn">;
  readonly symptoms: Symptoms;
  readonly survey: Layout & { signs(): Sign[] };
  readonly clock: Clock;
  settings(): IncidentSettings;
  whyCutOff(): string | undefined;
}

interface Course {
  readonly standing: Standing;
  /** When a node last joined it or the affected reached a new low, on the monotonic clock. */
  readonly changedAt: number;
  readonly fewest: number;
  /** How many nodes its timeline knows of, and since when. */
  readonly told: { readonly nodes: number; readonly at: number };
}

const GROWTH_NOTES_A_GATHERING = 12;

export class IncidentWatch {
  private courses = new Map<number, Course>();
  private delays = new Map<string, string>();

  constructor(private readonly options: WatchOptions) {}

  standingOf(id: number): Standing | undefined {
    return this.courses.get(id)?.standing;
  }

  /** The incidents that suspend the node's repairs. */
  covering(node: string): Incident[] {
    if (this.courses.size === 0) return [];
    return this.options.book.live().filter(({ id }) => this.standingOf(id)?.covered.has(node));
  }

  whySuspended(node: string): string | undefined {
    const [incident] = this.covering(node);
    return incident && `repairs are suspended for ${nameOf(incident)}`;
  }

  /** The node may be the first of many. */
  whyDelayed(node: string): string | undefined {
    return this.delays.get(node);
  }

  summaryOf(incident: Incident): string {
    const standing = this.standingOf(incident.id);
    if (incident.closed || !standing) return incident.closed?.how ?? "";
    const cutOff = incident.cause.kind === "cut-off" ? this.options.whyCutOff() : undefined;
    return cutOff ?? describe(standing);
  }

  review(): void {
    const { book, symptoms, survey, clock } = this.options;
    const settings = this.options.settings();
    const now = clock.monotonic();
    const present = symptoms.update(settings.enabled ? survey.signs() : [], now).filter(({ own }) => !own);
    const byComplaint = groupByComplaint(present.filter(({ confirmed }) => confirmed));
    const isCutOff = settings.enabled && this.options.whyCutOff() !== undefined;

    const before = new Map(book.live().map((incident) => [incident.id, incident]));
    const create = (strand: Strand): Incident => this.create(strand, byComplaint.get(strand.complaint) ?? []);
    const context = { layout: survey, settings, isCutOff, create };
    const { incidents, merged } = gather([...before.values()], evidenceOf(byComplaint), context);
    const earlier = this.courses;
    this.courses = new Map();
    for (const incident of incidents) {
      const standing = standingOf(incident, byComplaint, survey);
      const holds = !standing.hasAbated || (isCutOff && incident.cause.kind === "cut-off");
      this.follow(before.get(incident.id), { ...incident, state: holds ? "open" : "recovering" }, standing, earlier);
    }
    for (const [id, into] of merged) this.handOver(before.get(id), into);

    const explained = new Set([...this.courses.values()].flatMap(({ standing }) => standing.symptoms));
    const unexplained = present.filter((symptom) => !explained.has(symptom) && !symptom.own);
    for (const symptom of unexplained) {
      if (symptom.confirmed && now - symptom.since > settings.within) symptoms.disown(symptom);
    }
    this.delays = delaysOf(present.filter(({ since }) => now - since < settings.gather));
    this.keepOwn();
  }

  /** The faults that remain are each node's own from now on. */
  close(incident: Incident, how: string, actor?: string): void {
    const { book, symptoms, clock } = this.options;
    const standing = this.standingOf(incident.id);
    for (const symptom of standing?.symptoms ?? []) symptoms.disown(symptom);
    const left = standing?.affected.size ? `; left to their own repairs: ${nodeList(standing.affected)}` : "";
    const closed: Incident = { ...incident, state: "closed", closed: { at: clock.now(), how: how + left } };
    this.courses.delete(incident.id);
    book.put(closed, eventOf(closed, "closed", "info", how + left, actor));
    this.keepOwn();
  }

  private keepOwn(): void {
    const own = this.options.symptoms.takeOwn();
    if (own) this.options.book.putOwn(own);
  }

  private create(strand: Strand, symptoms: readonly Symptom[]): Incident {
    const { book, clock } = this.options;
    const ageMs = symptoms.reduce((age, { since }) => Math.max(age, clock.monotonic() - since), 0);
    const openedAt = clock.now();
    const times = { openedAt, beganAt: Math.floor(openedAt - ageMs) };
    return {
      id: book.newId(),
      state: "open",
      cause: strand.cause,
      strands: [strand],
      checks: [],
      ...times,
      pauses: [],
    };
  }

  private follow(before: Incident | undefined, next: Incident, standing: Standing, earlier: Map<number, Course>): void {
    const { book, clock } = this.options;
    const settings = this.options.settings();
    const now = clock.monotonic();
    const last = earlier.get(next.id);
    const size = involvedIn(next).size;
    // Only a new low is progress, so that one node that comes and goes cannot keep it from closing.
    const fewest = last && before?.state === next.state ? last.fewest : Number.POSITIVE_INFINITY;
    const hasMoved = standing.affected.size < fewest || next.strands !== before?.strands;
    const changedAt = last && !hasMoved ? last.changedAt : now;
    const told = last?.told ?? { nodes: size, at: now };
    const course = { standing, changedAt, fewest: Math.min(fewest, standing.affected.size), told };
    this.courses.set(next.id, course);

    const checks = [...new Set([...next.checks, ...standing.symptoms.flatMap(({ check }) => check ?? [])])];
    const incident = { ...next, checks };
    const hasGrown = size > told.nodes && now - told.at >= settings.gather / GROWTH_NOTES_A_GATHERING;
    const news = this.newsOf(before, incident, hasGrown);
    if (news) this.courses.set(next.id, { ...course, told: { nodes: size, at: now } });
    if (news || next.strands !== before?.strands || checks.length > next.checks.length) {
      book.put(incident, ...(news ? [news] : []));
    }
    if (incident.state === "recovering" && now - changedAt >= settings.recovery) {
      const lasted = formatDuration(Math.max(clock.now() - incident.openedAt, 1000));
      this.close(incident, `over after ${lasted}, with ${plural(size, "node")} involved`);
    }
  }

  private newsOf(before: Incident | undefined, incident: Incident, hasGrown: boolean): NewEvent | undefined {
    const tell = (type: string, severity: "critical" | "info", text: string): NewEvent =>
      eventOf(incident, type, severity, `${this.summaryOf(incident)}. ${text}`);
    const suspended = "Repair steps are suspended there";
    if (!before) return tell("opened", "critical", suspended);
    const complaints = new Set(before.strands.map(({ complaint }) => complaint));
    if (!isSame(before.cause, incident.cause)) return tell("spread", "critical", `It began as ${before.cause.title}`);
    if (incident.strands.some(({ complaint }) => !complaints.has(complaint)))
      return tell("spread", "critical", suspended);
    if (before.state !== incident.state) {
      if (incident.state === "open") return tell("relapsed", "info", suspended);
      const wait = formatDuration(this.options.settings().recovery);
      return tell("recovering", "info", `It closes ${wait} after the last node that recovers`);
    }
    return hasGrown ? tell("grew", "info", suspended) : undefined;
  }

  /** Its partitions stay paused, for the incident that takes it in. */
  private handOver(incident: Incident | undefined, into: number): void {
    const { book } = this.options;
    const heir = book.live().find(({ id }) => id === into);
    if (!incident || !heir) return;
    const inherited = incident.pauses.filter(({ name }) => !heir.pauses.some((pause) => pause.name === name));
    book.put({ ...heir, beganAt: Math.min(heir.beganAt, incident.beganAt), pauses: [...heir.pauses, ...inherited] });
    const pauses = incident.pauses.filter((pause) => !inherited.includes(pause));
    this.close({ ...incident, pauses }, `it has become part of ${nameOf(heir)}`);
  }
}

function groupByComplaint(symptoms: readonly Symptom[]): Map<string, Symptom[]> {
  const groups = new Map<string, Symptom[]>();
  for (const symptom of symptoms) {
    const alike = groups.get(symptom.complaint.key) ?? [];
    alike.push(symptom);
    groups.set(symptom.complaint.key, alike);
  }
  return groups;
}

function evidenceOf(byComplaint: ReadonlyMap<string, readonly Symptom[]>): Evidence[] {
  return [...byComplaint.values()].flatMap((alike) =>
    alike[0] ? [{ complaint: alike[0].complaint, nodes: new Set(alike.map(({ node }) => node)) }] : [],
  );
}

/** A fault of a shared file system waits even when it is alone, since clients notice an outage one by one. */
function delaysOf(recent: readonly Symptom[]): Map<string, string> {
  const delays = new Map<string, string>();
  for (const alike of groupByComplaint(recent).values()) {
    for (const { node, complaint } of alike) {
      const { kind, title } = complaint.cause;
      if (kind === "filesystem") delays.set(node, `the fault may be one of the ${title}`);
      else if (alike.length > 1) delays.set(node, "other nodes have just shown the same fault");
    }
  }
  return delays;
}
