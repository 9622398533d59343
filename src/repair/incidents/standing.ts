// How an incident stands, given the symptoms that there are now. Pure.

import { compressHostlist } from "../../base/hostlist.ts";
import { oneLine, plural } from "../../base/text.ts";
import type { Layout } from "./diagnose.ts";
import { type Incident, involvedIn } from "./incident.ts";
import type { Symptom } from "./symptoms.ts";

export interface Standing {
  /** The confirmed symptoms that it explains. */
  readonly symptoms: readonly Symptom[];
  readonly affected: ReadonlySet<string>;
  /** The nodes whose repairs it suspends. */
  readonly covered: ReadonlySet<string>;
  /** So few are left that the cause itself seems to be gone. */
  readonly hasAbated: boolean;
}

const STRAGGLERS = 0.2;
const MAX_HOSTLIST = 300;

/** `byComplaint` holds the confirmed symptoms that are no node's own. */
export function standingOf(
  incident: Incident,
  byComplaint: ReadonlyMap<string, readonly Symptom[]>,
  layout: Layout,
): Standing {
  const covered = involvedIn(incident);
  let hasAbated = true;
  const symptoms = incident.strands.flatMap(({ complaint, cause, nodes }) => {
    const members = new Set(nodes);
    const present = (byComplaint.get(complaint) ?? []).filter(({ node }) => members.has(node));
    const left = new Set(present.map(({ node }) => node)).size;
    if (left >= Math.max(2, STRAGGLERS * nodes.length)) hasAbated = false;
    // These two have no place or server, and would suspend the whole site for a fault of a few.
    if (cause.kind !== "check" && cause.kind !== "silence") {
      for (const node of layout.reachOf(cause)) covered.add(node);
    }
    return present;
  });
  return { symptoms, affected: new Set(symptoms.map(({ node }) => node)), covered, hasAbated };
}

export function nodeList(nodes: Iterable<string>): string {
  return oneLine(compressHostlist(nodes), MAX_HOSTLIST);
}

/** Such as `home fails on 60 nodes, n[01-60] (/home hangs)`. */
export function describe({ symptoms }: Standing): string {
  const byCheck = new Map<string | undefined, Symptom[]>();
  for (const symptom of symptoms) {
    const alike = byCheck.get(symptom.check) ?? [];
    alike.push(symptom);
    byCheck.set(symptom.check, alike);
  }
  const parts = [...byCheck].map(([check, alike]) => {
    const nodes = nodeList(alike.map(({ node }) => node));
    if (check === undefined) return `${plural(alike.length, "node is", "nodes are")} silent, ${nodes}`;
    return `${check} fails on ${plural(alike.length, "node")}, ${nodes} (${oneLine(alike[0]?.message ?? "", 200)})`;
  });
  return parts.join("; ") || "no node is affected";
}
