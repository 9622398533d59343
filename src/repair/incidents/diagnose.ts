// Whether nodes with one complaint are many enough to share a cause, and which cause explains them best. Pure.

import type { Cause } from "./incident.ts";
import type { IncidentSettings, Threshold } from "./settings.ts";
import type { Complaint } from "./symptoms.ts";

/** A rack or a switch. */
export interface Place {
  readonly cause: Cause;
  readonly nodes: ReadonlySet<string>;
}

export interface Layout {
  placesOf(node: string): readonly Place[];
  /** The nodes that the cause can reach: those of a rack, the clients of a server, or those that run a check. */
  reachOf(cause: Cause): ReadonlySet<string>;
}

export interface Diagnosis {
  readonly cause: Cause;
  readonly nodes: readonly string[];
}

const STRAY_SHARE = 0.1;

export function nodesNeeded({ share, min_nodes, enough_nodes = Infinity }: Threshold, outOf: number): number {
  return Math.max(min_nodes, Math.min(Math.ceil((outOf * share) / 100), enough_nodes));
}

/** No node is in two of them. */
export function diagnose(
  complaint: Complaint,
  nodes: readonly string[],
  layout: Layout,
  settings: IncidentSettings,
): Diagnosis[] {
  if (nodes.length < 2) return [];
  const suffices = ({ kind }: Cause, count: number, outOf: number): boolean =>
    kind !== "cut-off" && count >= nodesNeeded(settings[kind], outOf);
  const reach = layout.reachOf(complaint.cause);
  const isWide = suffices(complaint.cause, nodes.length, reach.size);

  const stricken = [...byPlace(nodes, layout)].flatMap(([place, members]) => {
    // Of a rack with four GPU nodes, only those four can fail a check of GPUs.
    const size = [...place.nodes].filter((node) => reach.has(node)).length;
    // A place that holds every node says nothing about where the fault is.
    const tells = size < reach.size || complaint.cause.kind === "silence";
    return tells && suffices(place.cause, members.length, size) ? [{ cause: place.cause, nodes: members, size }] : [];
  });
  // The most nodes first; of two places with the same nodes, the tighter.
  stricken.sort((a, b) => b.nodes.length - a.nodes.length || a.size - b.size);
  const [best] = stricken;
  // A stray fault elsewhere does not acquit a rack. On a small site, one more client does implicate its server.
  const strays = Math.max(STRAY_SHARE * nodes.length, complaint.cause.kind === "filesystem" ? 0 : 1);
  const isLocal = best !== undefined && nodes.length - best.nodes.length <= strays && best.size < reach.size;
  if (isWide && !isLocal) return [{ cause: complaint.cause, nodes }];

  const explained = new Set<string>();
  return stricken.flatMap(({ cause, nodes: members }) => {
    if (members.some((node) => explained.has(node))) return [];
    for (const node of members) explained.add(node);
    return [{ cause, nodes: members }];
  });
}

function byPlace(nodes: readonly string[], layout: Layout): Map<Place, string[]> {
  const groups = new Map<Place, string[]>();
  for (const node of nodes) {
    for (const place of layout.placesOf(node)) {
      const members = groups.get(place) ?? [];
      members.push(node);
      groups.set(place, members);
    }
  }
  return groups;
}
