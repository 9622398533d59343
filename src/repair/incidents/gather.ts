// Sorts fresh symptoms into incidents: they join one, widen one, merge several, or open a new one. Pure.

import type { CauseKind } from "../../contracts/incidents.ts";
import { type Diagnosis, diagnose, type Layout } from "./diagnose.ts";
import { type Cause, type Incident, involvedIn, type Strand } from "./incident.ts";
import type { IncidentSettings } from "./settings.ts";
import { type Complaint, SILENCE } from "./symptoms.ts";

/** The nodes that have a complaint, which is confirmed and not their own. */
export interface Evidence {
  readonly complaint: Complaint;
  readonly nodes: ReadonlySet<string>;
}

export interface Gathering {
  readonly layout: Layout;
  readonly settings: IncidentSettings;
  readonly isCutOff: boolean;
  create(strand: Strand): Incident;
}

export const CUT_OFF: Cause = { kind: "cut-off", name: "head", title: "the head is cut off" };

/** An incident goes by the first of these among its causes: a hung /home fails other checks, and not the reverse. */
const DEEPEST_FIRST: readonly CauseKind[] = ["cut-off", "filesystem", "switch", "rack", "silence", "check"];

function depth({ kind }: Cause): number {
  return DEEPEST_FIRST.indexOf(kind);
}

export interface Gathered {
  /** Those that are unchanged are the same objects. */
  readonly incidents: Incident[];
  /** From the id of each that is gone to the id of the one that has taken it in. */
  readonly merged: Map<number, number>;
}

export function gather(before: readonly Incident[], evidence: readonly Evidence[], context: Gathering): Gathered {
  const result: Gathered = { incidents: [...before], merged: new Map() };
  if (context.isCutOff && !before.some(({ cause }) => cause.kind === "cut-off")) {
    const silent = evidence.find(({ complaint }) => complaint === SILENCE)?.nodes ?? [];
    file(result, SILENCE, { cause: CUT_OFF, nodes: [...silent] }, context);
  }
  const ordered = evidence.toSorted((a, b) => depth(a.complaint.cause) - depth(b.complaint.cause));
  for (const { complaint, nodes } of ordered) {
    const strangers = absorb(result.incidents, complaint, nodes, context.layout);
    if (strangers.size === 0) continue;
    for (const diagnosis of diagnose(complaint, [...nodes], context.layout, context.settings)) {
      if (diagnosis.nodes.some((node) => strangers.has(node))) file(result, complaint, diagnosis, context);
    }
  }
  return result;
}

function isPlace({ kind }: Cause): boolean {
  return kind === "rack" || kind === "switch";
}

/** Adds nodes to the strands that reach them. Gives those that none does. */
function absorb(incidents: Incident[], { key }: Complaint, nodes: ReadonlySet<string>, layout: Layout): Set<string> {
  const strangers = new Set(nodes);
  for (const [index, incident] of incidents.entries()) {
    const strands = incident.strands.map((strand) => {
      if (strand.complaint !== key) return strand;
      for (const node of strand.nodes) strangers.delete(node);
      const reach = isPlace(strand.cause) ? layout.reachOf(strand.cause) : undefined;
      const joining = [...strangers].filter((node) => reach?.has(node) ?? true);
      for (const node of joining) strangers.delete(node);
      return joining.length === 0 ? strand : { ...strand, nodes: [...strand.nodes, ...joining] };
    });
    if (strands.some((strand, at) => strand !== incident.strands[at])) incidents[index] = { ...incident, strands };
  }
  return strangers;
}

function file(
  { incidents, merged }: Gathered,
  { key }: Complaint,
  { cause, nodes }: Diagnosis,
  context: Gathering,
): void {
  const members = new Set(nodes);
  const isOutgrown = (strand: Strand): boolean =>
    strand.complaint === key && (!isPlace(cause) || strand.nodes.some((node) => members.has(node)));
  const isRelated = (incident: Incident): boolean =>
    incident.strands.some((strand) => isOutgrown(strand) || isSame(strand.cause, cause)) ||
    overlaps(involvedIn(incident), members);
  const [oldest, ...others] = incidents.filter(isRelated);
  if (!oldest) {
    incidents.push(context.create({ complaint: key, cause, nodes }));
    return;
  }
  const earlier = [oldest, ...others].flatMap(({ strands }) => strands);
  const taken = earlier.filter(isOutgrown).flatMap((strand) => strand.nodes);
  const strand = { complaint: key, cause, nodes: [...new Set([...taken, ...nodes])] };
  const strands = [...earlier.filter((each) => !isOutgrown(each)), strand];
  // A rack's silence during the whole site's is not what the incident is about.
  const widest = Math.max(...strands.map((each) => each.nodes.length));
  const weighty = strands.filter((each) => each.cause.kind === "cut-off" || 2 * each.nodes.length >= widest);
  const [chief = strand] = weighty.sort((a, b) => depth(a.cause) - depth(b.cause));
  incidents[incidents.indexOf(oldest)] = { ...oldest, cause: chief.cause, strands };
  for (const other of others) {
    incidents.splice(incidents.indexOf(other), 1);
    for (const [from, into] of merged) if (into === other.id) merged.set(from, oldest.id);
    merged.set(other.id, oldest.id);
  }
}

export function isSame(a: Cause, b: Cause): boolean {
  return a.kind === b.kind && a.name === b.name;
}

/** A second complaint of mostly the same nodes is taken for a consequence of the first. */
function overlaps(involved: ReadonlySet<string>, nodes: ReadonlySet<string>): boolean {
  return 2 * [...nodes].filter((node) => involved.has(node)).length > nodes.size;
}
